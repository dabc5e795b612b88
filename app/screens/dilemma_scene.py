"""The dilemma's screen, for the task, its instructions and its replay."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from app.screens.prose import Figure
from app.screens.scene import (
    ACCENT,
    BLUE,
    FAINT,
    LINE,
    ORANGE,
    PAPER,
    TINT,
    Label,
    Panel,
    Shape,
    Size,
    unit_of,
)
from app.screens.widgets import Button, button_shapes
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.tasks.dilemma.layout import LABELS, PAYOFF_AOIS, Layout, arrange, payoff_in
from experiment_protocols.tasks.dilemma.match import Round, label_of
from experiment_protocols.tasks.dilemma.payoffs import MOVE_LETTERS, Payoffs


@dataclass(frozen=True)
class DilemmaView:
    protocol: Protocol
    layout: Layout
    cooperation_label: int

    def trial(self, payoffs: Payoffs, total_points: int, hovered: str | None = None) -> list[Shape]:
        prompt = self._label(self.layout.boxes["feedback"], self.protocol.text("choose"), FAINT)
        table = _table(self.protocol, self.layout, self._numbers(payoffs, [hovered]))
        return [*table, *self._panels(total_points), prompt]

    def feedback(self, played: Round) -> list[Shape]:
        reply = label_of(MOVE_LETTERS.index(played.opponent_choice), self.cooperation_label)
        numbers = self._numbers(played.payoffs, self.layout.pairs[played.label, reply])
        panel, text = self.layout.boxes["feedback"], self.protocol.text
        half = panel._replace(top=panel.top + panel.height // 12, height=panel.height * 5 // 12)
        return [
            *_table(self.protocol, self.layout, numbers, (played.label, reply)),
            *self._panels(played.total_points),
            self._label(half, text("feedback_you", move=played.label, points=played.points), BLUE),
            self._label(
                half._replace(top=half.bottom),
                text("feedback_computer", move=reply, points=played.opponent_points),
                ORANGE,
            ),
        ]

    def _numbers(self, payoffs: Payoffs, uncovered: Container[str | None]) -> dict[str, int]:
        hidden = self.protocol.dilemma.reveal_on_hover
        return {aoi: payoff_in(aoi, payoffs) for aoi in PAYOFF_AOIS if not hidden or aoi in uncovered}

    def _panels(self, total_points: int) -> list[Shape]:
        boxes, payment, text = self.layout.boxes, self.protocol.payment, self.protocol.text
        money = payment.written(payment.worth(total_points))
        radius = self.layout.unit // 6
        return [
            Panel(boxes["feedback"], radius=radius),
            Panel(boxes["total_points"], None, radius=radius),
            Panel(boxes["total_money"], None, radius=radius),
            self._label(boxes["total_points"], text("total_points", points=total_points), ACCENT),
            self._label(boxes["total_money"], text("total_money", money=money), ACCENT),
        ]

    def _label(self, box: Box, text: str, colour: str) -> Label:
        inside = box._replace(left=box.left + box.width // 20, width=box.width * 9 // 10)
        return Label(inside, text, self.layout.unit * 3 // 5, colour)


def example_table(protocol: Protocol, size: Size) -> Figure:
    """The instructions' table. It is no dilemma, so it hints at nothing and suits either labelling."""
    unit = unit_of(size) * 8 // 5

    def layout_at(top: int) -> Layout:
        return arrange(unit, unit * 3 // 2, (size[0] // 2, top), cooperation_label=1)

    def draw(top: int) -> list[Shape]:
        layout = layout_at(top)
        cells = zip(layout.pairs.values(), protocol.dilemma.example, strict=True)
        numbers = {aoi: number for aois, pair in cells for aoi, number in zip(aois, pair, strict=True)}
        return _table(protocol, layout, numbers)

    return Figure(layout_at(0).cells[2, 2].bottom, draw)


def _table(
    protocol: Protocol, layout: Layout, numbers: Mapping[str, int], outcome: tuple[int, int] | None = None
) -> list[Shape]:
    """Boxes that have no number are drawn covered."""
    unit, first, buttons = layout.unit, layout.cells[1, 1], layout.boxes["move_1"]
    size = unit * 3 // 5
    shapes: list[Shape] = [
        Panel(cell, TINT if place == outcome else PAPER, border_width=1)
        for place, cell in layout.cells.items()
    ]
    if outcome:
        shapes.append(Panel(layout.cells[outcome], None, ACCENT, border_width=max(2, unit // 14)))
    for aoi in PAYOFF_AOIS:
        box, colour = layout.boxes[aoi], BLUE if aoi.endswith("s") else ORANGE
        shapes.append(Panel(box, PAPER if aoi in numbers else LINE, colour, unit // 8))
        if aoi in numbers:
            shapes.append(Label(box.grown(-2), str(numbers[aoi]), size, colour, bold=True))
    over_table = Box(first.left, first.top - 2 * unit, 2 * first.width, unit)
    over_buttons = Box.around(buttons.centre[0], first.top - unit / 2, 4 * unit, unit)
    shapes.append(Label(over_table, protocol.text("computer"), size, ORANGE, bold=True))
    shapes.append(Label(over_buttons, protocol.text("you"), size, BLUE, bold=True))
    for label in LABELS:
        column = layout.cells[1, label]._replace(top=first.top - unit, height=unit)
        shapes.append(Label(column, str(label), size, ORANGE))
    chosen = outcome[0] if outcome else None
    moves = {
        str(label): Button(layout.boxes[f"move_{label}"], str(label), label == chosen) for label in LABELS
    }
    return shapes + button_shapes(moves, unit * 3 // 4)
