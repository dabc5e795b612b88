"""A version of the game is a look, a key map and a set of goals over the one physics."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, model_validator

from experiment_protocols.protocol.settings import Settings

KeyName = Literal["W", "A", "S", "D", "SPACE"]
GAME_KEYS: tuple[str, ...] = get_args(KeyName)

NAMED_COLOURS = {
    "white": "#ffffff",
    "grey": "#a8a8a8",
    "gray": "#a8a8a8",
    "black": "#000000",
    "green": "#1fc83c",
    "blue": "#2884ff",
    "red": "#e62828",
    "yellow": "#fadc28",
    "orange": "#ff8c1e",
    "pink": "#ff82be",
    "purple": "#9632c8",
}


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(NAMED_COLOURS.get(colour, colour).removeprefix("#"))
    return red, green, blue


def _known_colour(colour: str) -> str:
    colour = colour.strip().lower()
    try:
        rgb(colour)
    except ValueError:
        raise ValueError(f"use a colour such as #20c040, or one of {', '.join(NAMED_COLOURS)}") from None
    return colour


Colour = Annotated[str, AfterValidator(_known_colour)]
TypedKeyName = Annotated[KeyName, BeforeValidator(lambda key: str(key).strip().upper())]


class BoxColours(Settings):
    player: Colour = "white"
    princess: Colour = "green"
    ladder: Colour = "blue"
    enemy: Colour = "black"
    fire: Colour = "grey"


class KeyMap(Settings):
    """The key for each direction on the screen, and for the jump."""

    up: TypedKeyName = "W"
    left: TypedKeyName = "A"
    down: TypedKeyName = "S"
    right: TypedKeyName = "D"
    jump: TypedKeyName = "SPACE"

    @model_validator(mode="after")
    def _each_key_once(self) -> Self:
        if len({self.up, self.left, self.down, self.right, self.jump}) < len(GAME_KEYS):
            raise ValueError(f"give each of {', '.join(GAME_KEYS)} exactly one job")
        return self


class Version(Settings):
    """With every setting left out, this is the original game."""

    skin: Literal["art", "boxes"] = "art"
    colours: BoxColours = BoxColours()
    keys: KeyMap = KeyMap()
    false_princesses: bool = False
    ladders_as_wall: bool = False
    mask_identity: bool = False
    mask_affordances: bool = False
    mask_similarity: bool = False
    textured_air: bool = False
    gravity: Literal["down", "right", "up", "left"] = "down"

    @property
    def quarter_turns(self) -> int:
        """How often the picture is turned anticlockwise, as `numpy.rot90` counts."""
        return ("down", "right", "up", "left").index(self.gravity)

    @model_validator(mode="after")
    def _boxes_where_needed(self) -> Self:
        if self.skin != "boxes" and (self.mask_identity or self.colours != BoxColours()):
            raise ValueError('colours and mask_identity work on boxes only, so add skin = "boxes"')
        return self
