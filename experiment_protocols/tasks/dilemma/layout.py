"""Where everything stands on the dilemma's screen. The drawn boxes and the AOIs both come from here."""

import math
from dataclasses import dataclass, replace

from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.dilemma.games import Game
from experiment_protocols.tasks.dilemma.match import move_of
from experiment_protocols.tasks.dilemma.plan import Orientation, orientations
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

LABELS = (1, 2)
OWN_AOIS = ("Ts", "Rs", "Ps", "Ss")
OPPONENT_AOIS = ("Tc", "Rc", "Pc", "Sc")
PAYOFF_AOIS = OWN_AOIS + OPPONENT_AOIS
_PAYOFF_LETTER = ("RS", "TP")  # by own move, then the other's
_HISTORY_UNITS = 8


@dataclass(frozen=True)
class TableLayout:
    boxes: dict[str, Box]  # by AOI name
    cells: dict[tuple[int, int], Box]  # by row, then column
    pairs: dict[tuple[int, int], tuple[str, str]]  # each cell's AOIs: the player's, the other's
    unit: int  # the side of a payoff's box
    orientation: Orientation
    margin: int = 0  # around a box, which makes it an AOI

    @property
    def aois(self) -> dict[str, Box]:
        return {name: box.grown(self.margin) for name, box in self.boxes.items()}

    @property
    def buttons(self) -> dict[int, Box]:
        return {label: self.boxes[f"move_{label}"] for label in LABELS}

    @property
    def centre(self) -> tuple[int, int]:
        """Where the four cells meet, and so no nearer to one than to another."""
        return self.cells[2, 2].left, self.cells[2, 2].top


def payoff_in(aoi: str, game: Game) -> int:
    return (game.own if aoi in OWN_AOIS else game.other)["TRPS".index(aoi[0])]


def layouts_of(block: AssignedBlock, geometry: Geometry) -> dict[int, TableLayout]:
    """Each that this participant can meet, by its number."""
    found = orientations(block.settings, block.levels)
    return {number: lay_out(block.settings, geometry, orientation) for number, orientation in found.items()}


def lay_out(settings: DilemmaSettings, geometry: Geometry, orientation: Orientation) -> TableLayout:
    """The task's screen, sized in degrees of visual angle."""
    degree = geometry.px_per_degree
    unit, gap = round(settings.box_deg * degree), math.ceil(settings.gap_deg * degree)
    draft = arrange(unit, gap, (0, 0), orientation, bool(settings.moves))
    width, height = draft.boxes["feedback"].width, draft.boxes["total_points"].bottom
    history = (gap + _HISTORY_UNITS * unit) * settings.shows_history
    _check_fit(width + max(5 * unit, history + 2 * unit), height + gap, geometry)
    top_middle = (geometry.width_px - history) // 2, (geometry.height_px - height) // 2
    layout = arrange(unit, gap, top_middle, orientation, bool(settings.moves))
    boxes, top = layout.boxes, layout.cells[1, 1].top - unit
    if history:
        boxes["history"] = Box(
            boxes["feedback"].right + gap, top, history - gap, boxes["total_points"].bottom - top
        )
    totals = {"total_points": settings.show_points, "total_money": settings.show_money}
    for name in [name for name, shown in totals.items() if not (shown and settings.shows_totals)]:
        del boxes[name]
    if len(left := totals.keys() & boxes.keys()) == 1:  # a total that is alone stands in the middle
        box = boxes[name := left.pop()]
        boxes[name] = Box.around(boxes["feedback"].centre[0], box.centre[1], box.width, box.height)
    return replace(layout, margin=min(round(settings.aoi_margin_deg * degree), gap // 2))


def arrange(
    unit: int, gap: int, top_middle: tuple[int, int], orientation: Orientation, named_moves: bool
) -> TableLayout:
    """Two units of headings, the table with its buttons on the left, the feedback, and the totals."""
    cell_width, cell_height = 2 * (unit + gap) + unit // 2, unit + gap + unit // 2
    button_width = (4 if named_moves else 2) * unit
    width = button_width + gap + 2 * cell_width
    left, top = top_middle[0] - width // 2, top_middle[1] + 2 * unit
    inset_x, inset_y = (cell_width - 2 * unit - gap) // 2, (cell_height - unit) // 2
    boxes, cells, pairs = {}, {}, {}
    for row in LABELS:
        for column in LABELS:
            cell_left = left + button_width + gap + (column - 1) * cell_width
            cell = cells[row, column] = Box(cell_left, top + (row - 1) * cell_height, cell_width, cell_height)
            own = move_of(row, orientation.cooperation_row)
            other = move_of(column, orientation.cooperation_column)
            pairs[row, column] = f"{_PAYOFF_LETTER[own][other]}s", f"{_PAYOFF_LETTER[other][own]}c"
            first, second = pairs[row, column][:: -1 if orientation.own_on_right else 1]
            boxes[first] = Box(cell.left + inset_x, cell.top + inset_y, unit, unit)
            boxes[second] = boxes[first]._replace(left=boxes[first].right + gap)
        boxes[f"move_{row}"] = Box(left, boxes[first].top - unit // 4, button_width, unit + unit // 4 * 2)
    feedback = boxes["feedback"] = Box(left, cells[2, 1].bottom + gap, width, 2 * unit)
    half = (width - gap) // 2
    boxes["total_points"] = Box(left, feedback.bottom + gap, half, unit * 3 // 2)
    boxes["total_money"] = boxes["total_points"]._replace(left=feedback.right - half)
    return TableLayout(boxes, cells, pairs, unit, orientation)


def _check_fit(width: int, height: int, geometry: Geometry) -> None:
    if width > geometry.width_px or height > geometry.height_px:
        degree = geometry.px_per_degree
        raise PlaylabError(
            f"The table needs {width / degree:.0f}° x {height / degree:.0f}° of visual angle, but the screen "
            f"spans {geometry.width_px / degree:.0f}° x {geometry.height_px / degree:.0f}°. Check the "
            "monitor size, seat the participant closer, or lower box_deg and gap_deg in the protocol."
        )
