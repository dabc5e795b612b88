"""Which channels of a Lab Streaming Layer stream hold gaze, and in what terms."""

import re
from typing import NamedTuple

import numpy as np

from app.trackers.device import put_gaze
from app.trackers.spec import TrackerSpec
from app.trackers.timing.reading import Floats
from experiment_protocols.equipment.gaze import EYES, Samples, blank_samples, combine_eyes
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError

UNITS = {
    **dict.fromkeys(("pixels", "pixel", "px"), "pixels"),
    **dict.fromkeys(("normalized", "screencoords"), "fraction"),
    "": None,
}
PUPIL_UNITS = {"mm": "mm", "millimeters": "mm", "millimetres": "mm", "pixels": "px", "px": "px"}
ORIGINS = ("top-left", "bottom-left", "centre")
# These match labels and types in lower case, with only their letters and digits.
POSITION = r"(left|right|l|r)?(eye)?(gaze|screen|gazepoint|gazepos)?{axis}(left|right|l|r|px)?"
PUPIL = r"(left|right|l|r)?(eye)?(pupil|(pupil)?(diameter|diam|size|area)x?)(left|right|l|r)?(mm|px)?"
CONFIDENCE = r"(left|right)?confidence(left|right)?"
SCENE_CAMERA_STREAMS = r"neon gaze|iviewng"
MISSING = -32768  # EyeLink's
LARGEST_FRACTION = 10


class Channel(NamedTuple):
    """A channel as the stream describes it. Every part is optional."""

    label: str = ""
    type: str = ""
    eye: str = ""
    unit: str = ""
    coordinate_system: str = ""

    @property
    def named_eye(self) -> str | None:
        """Left or right, by the description or else by the label."""
        if self.eye:
            return self.eye.lower() if self.eye.lower() in EYES else None
        label = _plain(self.label)
        for eye in EYES:
            if eye in label or re.fullmatch(
                f"{eye[0]}(eye|gaze|screen|pupil|diam|[xy]).*|.*([xy]|pupil){eye[0]}", label
            ):
                return eye
        return None


class EyeChannels(NamedTuple):
    """The numbers of one gaze point's channels. `eye` is None for combined gaze, or an unnamed eye."""

    eye: str | None
    x: int
    y: int
    confidence: int | None


class GazeChannels:
    """Turns a stream's rows into samples. Creating one refuses a stream that holds no screen gaze."""

    def __init__(
        self, spec: TrackerSpec, channels: list[Channel], geometry: Geometry, maker: str = ""
    ) -> None:
        self._spec, self._channels, self._geometry, self._maker = spec, channels, geometry, maker.lower()
        xs, ys = self._axis("x"), self._axis("y")
        if len(xs) != len(ys) or not xs:
            raise self._error("does not say which channels hold screen positions", "x=CHANNEL&y=CHANNEL")
        if "x" not in spec.options:
            self._refuse_scene_camera(xs[0], ys[0])
        stated = channels[xs[0]].unit
        self._unit = spec.choice("unit", ("pixels", "fraction")) or UNITS.get(stated.lower(), "other")
        if self._unit == "other":
            raise self._error(f"gives gaze in {stated}", "x=CHANNEL&y=CHANNEL&unit=pixels (or fraction)")
        self._origin = spec.choice("origin", ORIGINS)
        self._least_confidence = spec.number("confidence", 0.6)
        only_eye = spec.choice("eye", EYES) if len(xs) == 1 else None
        self._points = [
            EyeChannels(eye := only_eye or channels[x].named_eye, x, y, self._confidence_of(eye))
            for x, y in zip(xs, ys, strict=True)
        ]
        self._pupils = self._pupil_channels(self._points[0].eye if len(xs) == 1 else None)
        self._recorded: set[str] = set()
        self._earlier: Samples | None = None

    @property
    def eyes(self) -> str:
        """The eyes so far. Programs for one eye or two fill the channels of an unused one with 0."""
        return "both" if len(self._recorded) == 2 else next(iter(self._recorded), "unknown")

    @property
    def pupil_unit(self) -> str | None:
        return next((self._unit_of_pupil(index) for index in self._pupils.values()), None)

    def samples(self, rows: Floats) -> Samples:
        """Uncalibrated samples that lack their times."""
        samples, missing = blank_samples(len(rows)), np.full(len(rows), np.nan)
        positions = [(point.eye, self._position(point, rows)) for point in self._points]
        by_eye = dict(reversed(positions))
        if len(positions) == 2 and list(by_eye) == [None]:
            by_eye[None] = self._combined([position for _, position in positions])
        for eye in None, *EYES:
            pupil = rows[:, self._pupils[eye]] if eye in self._pupils else missing
            x, y = by_eye.get(eye, (missing, missing))
            put_gaze(samples, eye, x, y, pupil)
        self._recorded.update(point.eye for point in self._points if point.eye and rows[:, point.x].any())
        return samples

    def _position(self, point: EyeChannels, rows: Floats) -> tuple[Floats, Floats]:
        x, y = rows[:, point.x], rows[:, point.y]
        seen = (x != MISSING) & (y != MISSING) & ~((x == y) & np.isin(x, (0, -1)))
        if point.confidence is not None:
            seen &= rows[:, point.confidence] >= self._least_confidence
        x, y = np.where(seen & np.isfinite(x) & np.isfinite(y), (x, y), np.nan)
        if self._unit is None and (np.hypot(x, y) > LARGEST_FRACTION).any():
            self._unit = "pixels"
        width, height = self._geometry.width_px, self._geometry.height_px
        if self._unit != "pixels":
            x, y = x * width, y * height
        if self._origin == "bottom-left":
            return x, height - y
        return (width / 2 + x, height / 2 - y) if self._origin == "centre" else (x, y)

    def _combined(self, positions: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """For two eyes of which the stream does not say which is which."""
        both = blank_samples(len(positions[0][0]))
        start_ms = self._earlier["time_ms"][-1] if self._earlier is not None and len(self._earlier) else 0
        both["time_ms"] = start_ms + 10 * np.arange(1, len(both) + 1)  # only their order is known here
        for eye, position in zip(EYES, positions, strict=True):
            put_gaze(both, eye, *position, np.nan)
        self._earlier = combine_eyes(both, self._earlier)
        return both["x_px"], both["y_px"]

    def _axis(self, axis: str) -> list[int]:
        labels = [channel.label.lower() for channel in self._channels]
        if chosen := self._spec.options.get(axis, "").lower():
            if chosen in labels:
                return [labels.index(chosen)]
            if chosen.isdecimal() and 1 <= int(chosen) <= len(labels):
                return [int(chosen) - 1]
            raise self._error(f"has no channel {chosen!r}", f"{axis}=CHANNEL, by label or number from 1")
        found = self._matching(f"screen{axis}", "type") or self._matching(
            f"{POSITION.format(axis=axis)}|normpos{axis}", "label"
        )
        return ["xy".index(axis)] if not (found or any(labels)) and len(labels) in (2, 3) else found

    def _refuse_scene_camera(self, x: int, y: int) -> None:
        """Glasses give gaze in their own camera's picture, yet often type it as a screen position."""
        system, is_core = self._channels[x].coordinate_system.lower(), self._channels[x].label == "norm_pos_x"
        by_name = self._maker == "pupil labs" or re.search(SCENE_CAMERA_STREAMS, self._spec.address.lower())
        if is_core or (system.startswith(("world", "scene", "camera")) if system else by_name):
            x_name, y_name = (self._channels[index].label or index + 1 for index in (x, y))
            raise self._error(
                "gives gaze in a scene camera's picture, which fits the screen only for a fixed head",
                f"x={x_name}&y={y_name}{'&origin=bottom-left' * is_core} to use it with a chin rest",
            )

    def _pupil_channels(self, only_eye: str | None) -> dict[str | None, int]:
        """One for each eye. Where there are several kinds, millimetres come first."""
        found = sorted({*self._matching(PUPIL, "type"), *self._matching(PUPIL, "label")})
        found = [index for index in found if self._unit_of_pupil(index) == "mm"] or found
        return {self._channels[index].named_eye or only_eye: index for index in reversed(found)}

    def _unit_of_pupil(self, index: int) -> str:
        channel = self._channels[index]
        label = _plain(channel.label)
        if "area" in label + channel.type.lower():
            return f"{channel.unit or 'arbitrary'} area"
        if channel.unit:
            return PUPIL_UNITS.get(channel.unit.lower(), channel.unit)
        return "mm" if self._maker == "tobiipro" or label.endswith("mm") else "arbitrary"

    def _confidence_of(self, eye: str | None) -> int | None:
        found = self._matching("confidence", "type") + self._matching(CONFIDENCE, "label")
        by_eye = {self._channels[index].named_eye: index for index in reversed(found)}
        return by_eye.get(eye, by_eye.get(None))

    def _matching(self, pattern: str, part: str) -> list[int]:
        texts = [_plain(getattr(channel, part)) for channel in self._channels]
        return [index for index, text in enumerate(texts) if re.fullmatch(pattern, text)]

    def _error(self, cause: str, options: str) -> PlaylabError:
        names = ", ".join(
            channel.label or str(number) for number, channel in enumerate(self._channels[:24], 1)
        )
        return PlaylabError(
            f"The stream {self._spec.address} {cause}. After its name, add ?{options}. Its channels: {names}."
        )


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
