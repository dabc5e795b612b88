"""The payoff table, as the task, its instructions and its questions draw it."""

from collections.abc import Mapping

from app.screens.prose import Figure
from app.screens.scene import ACCENT, BLUE, LINE, ORANGE, PAPER, TINT, Label, Panel, Shape, Size, unit_of
from app.screens.widgets import Button, button_shapes
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.dilemma.layout import LABELS, OWN_AOIS, PAYOFF_AOIS, TableLayout, arrange
from experiment_protocols.tasks.dilemma.match import move_of
from experiment_protocols.tasks.dilemma.plan import Orientation


def move_name(block: AssignedBlock, label: int, cooperation_label: int) -> str:
    """A name goes with its move, and a number stays with its row or column."""
    return block.settings.moves[move_of(label, cooperation_label)] if block.settings.moves else str(label)


def number_text(points: int) -> str:
    return str(points).replace("-", "−")


def table_shapes(
    block: AssignedBlock,
    layout: TableLayout,
    numbers: Mapping[str, int],
    row: int | None = None,
    column: int | None = None,
) -> list[Shape]:
    """Boxes that have no number are drawn covered. `row` and `column` are those that were chosen."""
    unit, first, buttons = layout.unit, layout.cells[1, 1], layout.boxes["move_1"]
    size = unit * 3 // 5
    shapes: list[Shape] = [
        Panel(cell, TINT if place == (row, column or place[1]) else PAPER, border_width=1)
        for place, cell in layout.cells.items()
    ]
    if row and column:
        shapes.append(Panel(layout.cells[row, column], None, ACCENT, border_width=max(2, unit // 14)))
    for aoi in PAYOFF_AOIS:
        box, colour = layout.boxes[aoi], BLUE if aoi in OWN_AOIS else ORANGE
        shapes.append(Panel(box, PAPER if aoi in numbers else LINE, colour, unit // 8))
        if aoi in numbers:
            shapes.append(Label(box.grown(-2), number_text(numbers[aoi]), size, colour, bold=True))
    over_table = Box(first.left, first.top - 2 * unit, 2 * first.width, unit)
    over_buttons = Box.around(buttons.centre[0], first.top - unit / 2, 4 * unit, unit)
    shapes.append(Label(over_table, block.fill("{computer}"), size, ORANGE, bold=True))
    shapes.append(Label(over_buttons, block.text("you"), size, BLUE, bold=True))
    cooperation_row, cooperation_column, _ = layout.orientation
    for label in LABELS:
        heading = layout.cells[1, label]._replace(top=first.top - unit, height=unit)
        shapes.append(Label(heading, move_name(block, label, cooperation_column), size, ORANGE))
    moves = {
        str(label): Button(box, move_name(block, label, cooperation_row), label == row)
        for label, box in layout.buttons.items()
    }
    return shapes + button_shapes(moves, size if block.settings.moves else unit * 3 // 4)


def table_figure(
    block: AssignedBlock,
    size: Size,
    orientation: Orientation,
    numbers: Mapping[str, int],
    row: int | None = None,
) -> Figure:
    """The table at a size for a page of text."""
    unit = unit_of(size) * 8 // 5

    def layout_at(top: int) -> TableLayout:
        return arrange(unit, unit * 3 // 2, (size[0] // 2, top), orientation, bool(block.settings.moves))

    return Figure(
        layout_at(0).cells[2, 2].bottom, lambda top: table_shapes(block, layout_at(top), numbers, row)
    )


def example_figure(block: AssignedBlock, size: Size) -> Figure:
    """The instructions' table. It is not a dilemma, so it hints at nothing and suits either labelling."""
    orientation = Orientation(own_on_right=bool(block.levels.get("flip_sides")))
    cells = zip(arrange(1, 1, (0, 0), orientation, False).pairs.values(), block.settings.example, strict=True)
    numbers = {aoi: number for aois, pair in cells for aoi, number in zip(aois, pair, strict=True)}
    return table_figure(block, size, orientation, numbers)
