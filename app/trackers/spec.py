"""The text that names a tracker, such as `asl:COM3?layout=counter`."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from experiment_protocols.errors import PlaylabError


class TrackerKind(NamedTuple):
    """One entry of a menu of trackers."""

    caption: str
    example: str  # a whole spec with an example address, as `parse_spec` takes it
    options: tuple[str, ...] = ()


TRACKER_KINDS = {
    "none": TrackerKind("None", "none"),
    "mouse": TrackerKind("Mouse", "mouse"),
    "asl": TrackerKind("ASL", "asl:COM3", ("baud", "layout", "scale", "width", "height", "eye")),
    "gazepoint": TrackerKind("Gazepoint", "gazepoint://127.0.0.1:4242"),
    "tobii": TrackerKind("Tobii Pro", "tobii", ("rate",)),
    "iohub": TrackerKind("EyeLink", "iohub:eyelink", ("config",)),
    "lsl": TrackerKind("LSL", "lsl:NAME", ("x", "y", "unit", "origin", "confidence", "eye")),
}
FORMS = "none, mouse, asl:PORT, gazepoint://HOST:PORT, tobii, lsl:NAME or iohub:NAME"


@dataclass(frozen=True)
class TrackerSpec:
    """A parsed spec. As text, it is the form that is stored."""

    kind: str
    address: str = ""
    options: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        separator = "://" if self.kind == "gazepoint" else ":"
        text = f"{self.kind}{separator}{self.address}" if self.address else self.kind
        query = "&".join(f"{name}={value}" for name, value in self.options.items())
        return f"{text}?{query}" if query else text

    @property
    def source(self) -> str:
        """What the samples are stored as. A pointer is never taken for an eye, whatever carries it."""
        return "mouse" if (self.kind, self.address.lower()) == ("iohub", "mouse") else self.kind

    @property
    def follows_eye(self) -> bool:
        """Whether there is real gaze, which needs a calibration."""
        return self.source not in ("none", "mouse")

    def number(self, name: str, default: float) -> float:
        """An option that must be a number above 0."""
        try:
            value = float(self.options.get(name, str(default)).replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 < value < 1e8:
            raise PlaylabError(
                f"In the tracker {self}, {name} must be a number above 0, such as {default:g}."
            )
        return value

    def choice(self, name: str, choices: tuple[str, ...]) -> str | None:
        """An option that must be one of these; None if it is not given."""
        value = self.options.get(name)
        if value is not None and value.lower() not in choices:
            raise PlaylabError(f"In the tracker {self}, {name} must be one of {', '.join(choices)}.")
        return value and value.lower()


def parse_spec(text: str) -> TrackerSpec:
    """Raises PlaylabError for an unknown kind or option. The back end checks the options' values."""
    head, _, query = text.strip().partition("?")
    kind, _, address = head.partition(":")
    kind, address = kind.strip().lower(), address.strip()
    if kind == "gazepoint":
        address = address.strip("/") or "127.0.0.1:4242"
    address_fits = kind == "tobii" or bool(address) != (kind in ("none", "mouse"))
    if kind not in TRACKER_KINDS or not address_fits:
        raise PlaylabError(f"{text!r} is not a valid tracker. Use {FORMS}.")
    return TrackerSpec(
        kind, address, parse_options(query, TRACKER_KINDS[kind].options, f"the {kind} tracker")
    )


def parse_options(query: str, names: tuple[str, ...], device: str) -> dict[str, str]:
    """The options in text such as `baud=9600&layout=counter`. `device` is for the message."""
    options = {}
    for option in filter(str.strip, query.split("&")):
        name, _, value = (part.strip() for part in option.partition("="))
        if name.lower() not in names or not value:
            known = ", ".join(f"{name}=…" for name in names) or "none"
            raise PlaylabError(f"{option!r} is not an option of {device}. Its options: {known}.")
        options[name.lower()] = value
    return options
