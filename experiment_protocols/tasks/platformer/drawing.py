"""Pictures of a game as arrays of height by width by colour, with no window."""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from experiment_protocols.tasks.platformer import masks, physics, poses
from experiment_protocols.tasks.platformer.art import box, paste, picture
from experiment_protocols.tasks.platformer.levels import (
    ENEMY,
    FALSE_PRINCESS,
    FIRE_PIT,
    LADDER,
    PRINCESS,
    STONE,
    TILE,
    UNREACHABLE_PRINCESS,
    Cell,
    Level,
)
from experiment_protocols.tasks.platformer.poses import SPRITE_FEET, SPRITE_SIZE
from experiment_protocols.tasks.platformer.terrain import BASIN_HEIGHT, BODY_HEIGHT, BODY_WIDTH
from experiment_protocols.tasks.platformer.versions import NAMED_COLOURS, BoxColours, Version, rgb

_SHADOW_OFFSET = 2, 3
_SHADOW_STRENGTH = 0.78


@dataclass(frozen=True, eq=False)
class Scene:
    """What a level looks like in a version, turned with its gravity. Shared, and so read-only."""

    background: np.ndarray  # [height, width, 3]: all but the enemies and the player
    sprites: np.ndarray  # [sprite, SPRITE_SIZE, SPRITE_SIZE, 4], numbered as in `poses`
    placement: np.ndarray  # for `poses.sprite_corner`
    enemies: np.ndarray  # [enemy, 2]: x and y of their feet

    def figures(self, state: np.ndarray) -> list[tuple[int, int, int]]:
        """The sprite, left and top of each figure, from back to front."""
        removed = int(state[physics.REMOVED])
        figures = [
            (poses.ENEMY_SPRITE, x, y) for i, (x, y) in enumerate(self.enemies) if not removed >> i & 1
        ]
        figures.append((poses.player_sprite(state), state[physics.X], state[physics.Y]))
        return [(sprite, *poses.sprite_corner(x, y, self.placement)) for sprite, x, y in figures]

    def draw(self, state: np.ndarray) -> np.ndarray:
        frame = self.background.copy()
        for sprite, left, top in self.figures(state):
            paste(frame, self.sprites[sprite], left, top)
        return frame


def draw_level(level: Level, version: Version) -> np.ndarray:
    """The first picture of a game."""
    return scene_of(level, version).draw(physics.new_state(*level.start))


@lru_cache(maxsize=16)
def scene_of(level: Level, version: Version) -> Scene:
    turns = version.quarter_turns
    arrays = (
        np.rot90(_background(level, version), turns).copy(),
        np.rot90(_sprites(version), turns, axes=(1, 2)).copy(),
        _placement(level, turns),
        np.array([cell.feet for cell in level.find(ENEMY)], np.int64).reshape(-1, 2),
    )
    for array in arrays:
        array.flags.writeable = False
    return Scene(*arrays)


def _placement(level: Level, turns: int) -> np.ndarray:
    left, top = np.array([1, 0, -SPRITE_SIZE // 2]), np.array([0, 1, -SPRITE_FEET])
    width, height = level.width, level.height
    for _ in range(turns):
        left, top = top, np.array([0, 0, width - SPRITE_SIZE]) - left
        width, height = height, width
    return np.array([left, top], np.int64)


def _sprites(version: Version) -> np.ndarray:
    if version.skin == "boxes":
        player = box(version.colours.player, BODY_WIDTH + 2, BODY_HEIGHT)
        images, enemy = dict.fromkeys(poses.POSES, player), box(version.colours.enemy, TILE, TILE)
    else:
        images, enemy = {pose: picture(pose) for pose in poses.POSES if pose != "gone"}, picture("enemy")
    images["gone"] = box("black", 0, 0)
    rightward = [images[pose] for pose in poses.POSES]
    sprites = np.zeros((poses.ENEMY_SPRITE + 1, SPRITE_SIZE, SPRITE_SIZE, 4), np.uint8)
    for sprite, image in zip(sprites, [*rightward, *map(np.fliplr, rightward), enemy], strict=True):
        _stand(sprite, image, SPRITE_SIZE // 2, SPRITE_FEET)
    return sprites


def _background(level: Level, version: Version) -> np.ndarray:
    boxes, colours = version.skin == "boxes", version.colours
    canvas = _backdrop(level, STONE + FIRE_PIT + LADDER * version.ladders_as_wall)
    for cell, image in _tiles(level, version):
        _stand(canvas, image, *cell.feet)
    if version.mask_identity:
        _add_decoys(canvas, level, colours)
    for cell in level.find(FIRE_PIT):
        x, y = cell.feet
        flame = np.fliplr(picture("flame")) if cell.column % 2 else picture("flame")
        if level.tile(cell.column, cell.row + 1) != STONE:
            _stand(canvas, picture("stone")[-BASIN_HEIGHT:], x, y)
            y -= BASIN_HEIGHT
        _stand(canvas, box(colours.fire, TILE, TILE) if boxes else flame, x, y)
    for cell in level.find(PRINCESS + (FALSE_PRINCESS + UNREACHABLE_PRINCESS) * version.false_princesses):
        _stand(canvas, box(colours.princess, TILE, BODY_HEIGHT) if boxes else picture("princess"), *cell.feet)
    return canvas


def _backdrop(level: Level, casting_shadows: str) -> np.ndarray:
    pattern = picture("backdrop")[..., :3]
    canvas = pattern[np.ix_(np.arange(level.height) % len(pattern), np.arange(level.width) % len(pattern))]
    shaded = np.zeros(canvas.shape[:2], bool)
    for column, row in level.find(casting_shadows):
        left, top = column * TILE + _SHADOW_OFFSET[0], row * TILE + _SHADOW_OFFSET[1]
        shaded[top : top + TILE, left : left + TILE] = True
    canvas[shaded] = canvas[shaded] * _SHADOW_STRENGTH
    return canvas


def _tiles(level: Level, version: Version) -> list[tuple[Cell, np.ndarray]]:
    """The pictures of air, stone and ladders. Later ones cover earlier ones."""
    stone = picture("stone")
    ladder = box(version.colours.ladder, TILE, TILE) if version.skin == "boxes" else picture("ladder")
    if version.mask_affordances:
        stone, ladder = masks.texture(1), masks.texture(2)
    tiles = list(masks.air_patches(level)) if version.mask_affordances or version.textured_air else []
    if version.mask_similarity:
        return tiles + list(masks.unlike_pieces(level))
    tiles += [(cell, stone) for cell in level.find(STONE)]
    return tiles + [(cell, stone if version.ladders_as_wall else ladder) for cell in level.find(LADDER)]


def _add_decoys(canvas: np.ndarray, level: Level, in_use: BoxColours) -> None:
    # A decoy in a real box's colour could never be told from it, however much one had learnt.
    taken = {rgb(colour) for _, colour in in_use}
    colours = [colour for colour in NAMED_COLOURS if rgb(colour) not in taken]
    for cell in masks.decoy_places(level):
        number = zlib.crc32(bytes(cell))
        _stand(
            canvas, box(colours[number % len(colours)], TILE, TILE if number % 4 else BODY_HEIGHT), *cell.feet
        )


def _stand(canvas: np.ndarray, image: np.ndarray, x: int, y: int) -> None:
    paste(canvas, image, x - image.shape[1] // 2, y - image.shape[0])
