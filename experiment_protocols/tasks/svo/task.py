"""The six primary items, and the angle that sums up the choices among them."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.task import Task, TaskSettings
from experiment_protocols.seeds import shuffled

Split = tuple[int, int]  # for oneself, for the other

_ROWS = (
    ("85 85 85 85 85 85 85 85 85", "85 76 68 59 50 41 33 24 15"),
    ("85 87 89 91 93 94 96 98 100", "15 19 24 28 33 37 41 46 50"),
    ("50 54 59 63 68 72 76 81 85", "100 98 96 94 93 91 89 87 85"),
    ("50 54 59 63 68 72 76 81 85", "100 89 79 68 58 47 36 26 15"),
    ("100 94 88 81 75 69 63 56 50", "50 56 63 69 75 81 88 94 100"),
    ("100 98 96 94 93 91 89 87 85", "50 54 59 63 68 72 76 81 85"),
)
ITEMS: dict[int, list[Split]] = {
    number: list(zip(map(int, own.split()), map(int, other.split()), strict=True))
    for number, (own, other) in enumerate(_ROWS, 1)
}
TYPES = {"altruistic": 57.15, "prosocial": 22.45, "individualistic": -12.04, "competitive": -math.inf}
_MIDDLE = 50


class SvoSettings(TaskSettings):
    order: Literal["listed", "random"] = "listed"


def item_order(block: AssignedBlock) -> list[int]:
    return shuffled(ITEMS, block.seed, "items") if block.settings.order == "random" else list(ITEMS)


def angle_deg(splits: Sequence[Split]) -> float:
    own, other = (fmean(column) - _MIDDLE for column in zip(*splits, strict=True))
    return math.degrees(math.atan2(other, own))


def svo_type(angle: float) -> str:
    return next(name for name, above in TYPES.items() if angle > above)


def option_boxes(geometry: Geometry) -> dict[int, Box]:
    """The nine splits side by side, by their number from 1, with room for captions on the left."""
    pitch = min(geometry.width_px // 13, geometry.height_px // 7)
    left, middle = geometry.width_px / 2 + pitch, geometry.height_px / 2
    return {n: Box.around(left + (n - 5) * pitch, middle, pitch * 0.86, pitch * 1.8) for n in range(1, 10)}


class Svo(Task):
    description = "The slider measure of social value orientation: six unpaid choices among splits"
    settings_type = SvoSettings
    title = "SVO"

    def trial_count(self, block: AssignedBlock) -> int:
        return len(ITEMS)

    def aois(self, block: AssignedBlock, geometry: Geometry) -> dict[int, dict[str, Box]]:
        return {1: {f"option_{number}": box for number, box in option_boxes(geometry).items()}}

    def describe(self, block: AssignedBlock) -> str:
        return f"{len(ITEMS)} unpaid choices"

    def duration_s(self, block: AssignedBlock) -> float:
        return 12.0 * len(ITEMS)
