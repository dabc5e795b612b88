"""Which channels of a Lab Streaming Layer stream hold gaze, and in what terms."""

import re
from typing import NamedTuple

import numpy as np

from app.trackers.device import mean_of_eyes, raw_samples
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import Floats
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError

UNITS = {"pixels": "pixels", "pixel": "pixels", "px": "pixels", "normalized": "fraction", "": None}
ORIGINS = ("top-left", "bottom-left", "centre")
LABEL = r"(left|right|l|r)?(gaze|screen|gazepoint|gazepos)?{axis}(left|right|l|r|px)?"
LARGEST_FRACTION = 10


class Channel(NamedTuple):
    label: str = ""
    type: str = ""
    eye: str = ""
    unit: str = ""


class GazeChannels:
    def __init__(self, spec: TrackerSpec, channels: list[Channel], geometry: Geometry) -> None:
        self._spec, self._channels, self._geometry = spec, channels, geometry
        self._x, self._y = self._axis("x"), self._axis("y")
        if len(self._x) != len(self._y) or not self._x:
            raise self._error("does not say which channels hold screen positions", "x=CHANNEL&y=CHANNEL")
        stated = channels[self._x[0]].unit
        self._unit = spec.choice("unit", ("pixels", "fraction")) or UNITS.get(stated.lower(), "other")
        if self._unit == "other":
            raise self._error(f"gives gaze in {stated}", "x=CHANNEL&y=CHANNEL&unit=pixels (or fraction)")
        self._origin = spec.choice("origin", ORIGINS)
        self._least_confidence = spec.number("confidence", 0.6)
        self._confidences = [self._confidence_of(channels[index].eye) for index in self._x]
        self._pupils = [index for index, channel in enumerate(channels) if channel.type.lower() == "diameter"]

    def samples(self, rows: Floats) -> Samples:
        x, y = rows[:, self._x], rows[:, self._y]
        seen = np.isfinite(x) & np.isfinite(y) & ~((x == y) & np.isin(x, (0, -1, -32768)))
        for eye, column in enumerate(self._confidences):
            if column is not None:
                seen[:, eye] &= rows[:, column] >= self._least_confidence
        x, y = mean_of_eyes(x, seen), mean_of_eyes(y, seen)
        if self._unit is None and (np.hypot(x, y) > LARGEST_FRACTION).any():
            self._unit = "pixels"
        width, height = self._geometry.width_px, self._geometry.height_px
        if self._unit != "pixels":
            x, y = x * width, y * height
        if self._origin == "bottom-left":
            y = height - y
        elif self._origin == "centre":
            x, y = width / 2 + x, height / 2 - y
        pupils = rows[:, self._pupils]
        return raw_samples(x, y, True, mean_of_eyes(pupils, pupils > 0))

    def _axis(self, axis: str) -> list[int]:
        labels = [channel.label.lower() for channel in self._channels]
        if chosen := self._spec.options.get(axis, "").lower():
            if chosen in labels:
                return [labels.index(chosen)]
            if chosen.isdecimal() and 1 <= int(chosen) <= len(labels):
                return [int(chosen) - 1]
            raise self._error(f"has no channel {chosen!r}", f"{axis}=CHANNEL, by label or number from 1")
        if f"norm_pos_{axis}" in labels:
            raise self._error(
                "gives gaze in a scene camera's picture, which fits the screen only for a fixed head",
                "x=norm_pos_x&y=norm_pos_y&origin=bottom-left to use it with a chin rest",
            )
        typed = [i for i, channel in enumerate(self._channels) if channel.type.lower() == f"screen{axis}"]
        pattern = re.compile(LABEL.format(axis=axis))
        found = typed or [
            i for i, label in enumerate(labels) if pattern.fullmatch(re.sub(r"[\W_]", "", label))
        ]
        if not any(labels) and not typed and len(labels) in (2, 3):
            return ["xy".index(axis)]
        return [index for index in found if self._channels[index].eye.lower() == "both"] or found

    def _confidence_of(self, eye: str) -> int | None:
        found = {
            channel.eye.lower(): index
            for index, channel in enumerate(self._channels)
            if "confidence" in (channel.type.lower(), channel.label.lower())
        }
        return next((found[name] for name in (eye.lower(), "both", "") if name in found), None)

    def _error(self, cause: str, options: str) -> PlaylabError:
        names = ", ".join(
            channel.label or str(number) for number, channel in enumerate(self._channels[:24], 1)
        )
        return PlaylabError(
            f"The stream {self._spec.address} {cause}. After its name, add ?{options}. Its channels: {names}."
        )
