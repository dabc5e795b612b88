"""Where everything stands on the dilemma's screen. The drawn boxes and the AOIs both come from here."""

import math
from dataclasses import dataclass

from experiment_protocols.dilemma.match import move_of
from experiment_protocols.dilemma.payoffs import Payoffs
from experiment_protocols.dilemma.settings import DilemmaSettings
from experiment_protocols.errors import PlaylabError
from experiment_protocols.geometry import Box, Geometry

LABELS = (1, 2)
OWN_AOIS = ("Ts", "Rs", "Ps", "Ss")
OPPONENT_AOIS = ("Tc", "Rc", "Pc", "Sc")
PAYOFF_AOIS = OWN_AOIS + OPPONENT_AOIS
_PAYOFF_LETTER = ("RS", "TP")  # by own move, then the other's


@dataclass(frozen=True)
class Layout:
    boxes: dict[str, Box]  # by AOI name
    cells: dict[tuple[int, int], Box]  # by the player's label, then the computer's
    pairs: dict[tuple[int, int], tuple[str, str]]  # each cell's AOIs: the player's, the computer's
    unit: int  # the side of a payoff's box
    margin: int

    @property
    def aois(self) -> dict[str, Box]:
        return {name: box.grown(self.margin) for name, box in self.boxes.items()}

    def label_at(self, x: float, y: float) -> int | None:
        return next((label for label in LABELS if self.boxes[f"move_{label}"].contains(x, y)), None)


def payoff_in(aoi: str, payoffs: Payoffs) -> int:
    return payoffs["TRPS".index(aoi[0])]


def lay_out(settings: DilemmaSettings, geometry: Geometry, cooperation_label: int) -> Layout:
    degree = geometry.px_per_degree
    unit, gap = round(settings.box_deg * degree), math.ceil(settings.gap_deg * degree)
    cell_width, cell_height = 2 * (unit + gap) + unit // 2, unit + gap + unit // 2
    button_width, heading_height, panel_height = 2 * unit, 2 * unit, 2 * unit
    width = button_width + gap + 2 * cell_width
    height = heading_height + 2 * cell_height + 2 * gap + panel_height + unit * 3 // 2
    _check_fit(width + 5 * unit, height + gap, geometry)
    left, top = (geometry.width_px - width) // 2, (geometry.height_px - height) // 2 + heading_height

    boxes, cells, pairs = {}, {}, {}
    for row in LABELS:
        for column in LABELS:
            cell_left = left + button_width + gap + (column - 1) * cell_width
            cell = cells[row, column] = Box(cell_left, top + (row - 1) * cell_height, cell_width, cell_height)
            own, other = move_of(row, cooperation_label), move_of(column, cooperation_label)
            pairs[row, column] = f"{_PAYOFF_LETTER[own][other]}s", f"{_PAYOFF_LETTER[other][own]}c"
            first = Box(
                cell.left + (cell_width - 2 * unit - gap) // 2,
                cell.top + (cell_height - unit) // 2,
                unit,
                unit,
            )
            boxes[pairs[row, column][0]] = first
            boxes[pairs[row, column][1]] = first._replace(left=first.right + gap)
        boxes[f"move_{row}"] = Box(left, first.top - unit // 4, button_width, unit + unit // 4 * 2)
    feedback = boxes["feedback"] = Box(left, cells[2, 1].bottom + gap, width, panel_height)
    half = (width - gap) // 2
    boxes["total_points"] = Box(left, feedback.bottom + gap, half, unit * 3 // 2)
    boxes["total_money"] = boxes["total_points"]._replace(left=feedback.right - half)
    return Layout(boxes, cells, pairs, unit, min(round(settings.aoi_margin_deg * degree), gap // 2))


def _check_fit(width: int, height: int, geometry: Geometry) -> None:
    if width > geometry.width_px or height > geometry.height_px:
        degree = geometry.px_per_degree
        raise PlaylabError(
            f"The table needs {width / degree:.0f}° x {height / degree:.0f}° of visual angle, but the screen "
            f"spans {geometry.width_px / degree:.0f}° x {geometry.height_px / degree:.0f}°. Check the "
            "monitor size, seat the participant closer, or lower box_deg and gap_deg in the protocol."
        )
