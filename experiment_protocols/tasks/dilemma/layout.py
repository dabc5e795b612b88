"""Where everything stands on the dilemma's screen. The drawn boxes and the AOIs both come from here."""

import math
from dataclasses import dataclass, replace

from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.match import move_of
from experiment_protocols.tasks.dilemma.payoffs import Payoffs
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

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
    margin: int = 0  # around a box, which makes it an AOI

    @property
    def aois(self) -> dict[str, Box]:
        return {name: box.grown(self.margin) for name, box in self.boxes.items()}

    def label_at(self, x: float, y: float) -> int | None:
        return next((label for label in LABELS if self.boxes[f"move_{label}"].contains(x, y)), None)


def payoff_in(aoi: str, payoffs: Payoffs) -> int:
    return payoffs["TRPS".index(aoi[0])]


def lay_out(settings: DilemmaSettings, geometry: Geometry, cooperation_label: int) -> Layout:
    """The task's screen, sized in degrees of visual angle."""
    degree = geometry.px_per_degree
    unit, gap = round(settings.box_deg * degree), math.ceil(settings.gap_deg * degree)
    draft = arrange(unit, gap, (0, 0), cooperation_label)
    width, height = draft.boxes["feedback"].width, draft.boxes["total_points"].bottom
    _check_fit(width + 5 * unit, height + gap, geometry)
    top_middle = geometry.width_px // 2, (geometry.height_px - height) // 2
    layout = arrange(unit, gap, top_middle, cooperation_label)
    return replace(layout, margin=min(round(settings.aoi_margin_deg * degree), gap // 2))


def arrange(unit: int, gap: int, top_middle: tuple[int, int], cooperation_label: int) -> Layout:
    """Two units of headings, the table with its buttons on the left, the feedback, and the totals."""
    cell_width, cell_height = 2 * (unit + gap) + unit // 2, unit + gap + unit // 2
    width = 2 * unit + gap + 2 * cell_width
    left, top = top_middle[0] - width // 2, top_middle[1] + 2 * unit
    inset_x, inset_y = (cell_width - 2 * unit - gap) // 2, (cell_height - unit) // 2

    boxes, cells, pairs = {}, {}, {}
    for row in LABELS:
        for column in LABELS:
            cell_left = left + 2 * unit + gap + (column - 1) * cell_width
            cell = cells[row, column] = Box(cell_left, top + (row - 1) * cell_height, cell_width, cell_height)
            own, other = move_of(row, cooperation_label), move_of(column, cooperation_label)
            mine, theirs = f"{_PAYOFF_LETTER[own][other]}s", f"{_PAYOFF_LETTER[other][own]}c"
            pairs[row, column] = mine, theirs
            boxes[mine] = Box(cell.left + inset_x, cell.top + inset_y, unit, unit)
            boxes[theirs] = boxes[mine]._replace(left=boxes[mine].right + gap)
        boxes[f"move_{row}"] = Box(left, boxes[mine].top - unit // 4, 2 * unit, unit + unit // 4 * 2)
    feedback = boxes["feedback"] = Box(left, cells[2, 1].bottom + gap, width, 2 * unit)
    half = (width - gap) // 2
    boxes["total_points"] = Box(left, feedback.bottom + gap, half, unit * 3 // 2)
    boxes["total_money"] = boxes["total_points"]._replace(left=feedback.right - half)
    return Layout(boxes, cells, pairs, unit)


def _check_fit(width: int, height: int, geometry: Geometry) -> None:
    if width > geometry.width_px or height > geometry.height_px:
        degree = geometry.px_per_degree
        raise PlaylabError(
            f"The table needs {width / degree:.0f}° x {height / degree:.0f}° of visual angle, but the screen "
            f"spans {geometry.width_px / degree:.0f}° x {geometry.height_px / degree:.0f}°. Check the "
            "monitor size, seat the participant closer, or lower box_deg and gap_deg in the protocol."
        )
