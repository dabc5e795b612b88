"""A round's screens, for the task and for its replay."""

from collections.abc import Container
from itertools import product

from app.screens.prose import Figure
from app.screens.scene import ACCENT, ALERT, BLUE, FAINT, INK, LINE, ORANGE, Label, Panel, Shape, Size
from app.tasks.dilemma.table import move_name, number_text, table_figure, table_shapes
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS, TableLayout, layouts_of, payoff_in
from experiment_protocols.tasks.dilemma.match import Match, label_of
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, MOVE_LETTERS

HISTORY_ROWS = 10


class DilemmaView:
    """Rounds are given by their place in the match, from 0. It must have been played up to there."""

    def __init__(self, block: AssignedBlock, geometry: Geometry, match: Match) -> None:
        self._block, self._match, self._layouts = block, match, layouts_of(block, geometry)

    def layout(self, place: int) -> TableLayout:
        return self._layouts[self._match.plan[place].layout]

    def trial(self, place: int, hovered: str | None = None) -> list[Shape]:
        layout, prompt = (
            self.layout(place),
            "choose_by_key" if self._match.settings.answer_by == "key" else "choose",
        )
        table = table_shapes(self._block, layout, self._numbers(place, [hovered]))
        return [
            *table,
            *self._panels(place, place),
            self._label(layout.boxes["feedback"], self._block.text(prompt), FAINT),
        ]

    def confirmation(self, place: int) -> list[Shape]:
        """The participant's own choice, and nothing of the outcome."""
        return self.feedback(place, outcome=False)

    def waiting(self, label: int | None) -> list[Shape]:
        """The coming round's confirmation, while the other's move is not known."""
        match = self._match
        match.settle(label, match.move_for(label), None)
        shapes = self.feedback(len(match.played) - 1, outcome=False, note=self._block.text("please_wait"))
        match.played.pop()
        return shapes

    def possible_feedback(self) -> list[Shape]:
        """The shapes of all that may follow the coming round's choice, to be painted beforehand."""
        match, place, shapes = self._match, len(self._match.played), []
        for move, reply in product((COOPERATE, DEFECT), repeat=2):
            match.settle(label_of(move, match.orientation.cooperation_row), move, reply)
            shapes += self.feedback(place) + self.confirmation(place) * bool(match.settings.feedback_delay_s)
            match.played.pop()
        return shapes

    def feedback(self, place: int, outcome: bool = True, note: str = "") -> list[Shape]:
        """With feedback hidden, it is the confirmation."""
        played, layout, text = self._match.played[place], self.layout(place), self._block.text
        (row, column), (move, other_move) = self.labels(place), self.move_names(place)
        if row and column and outcome and self._match.settings.feedback:
            own, colour = ("feedback_you", BLUE) if played.label else ("feedback_default", ALERT)
            lines = [
                (text(own, move=move, points=number_text(played.points)), colour),
                (
                    text("feedback_computer", move=other_move, points=number_text(played.opponent_points)),
                    ORANGE,
                ),
            ]
        else:
            lines = [(text("you_chose", move=move), BLUE) if played.label else (text("too_slow"), ALERT)]
            if played.label and outcome and self._match.settings.feedback:
                note = text("other_too_slow")
            lines, column = lines + [(note, FAINT)] * bool(note), None
        numbers = self._numbers(place, layout.pairs[row, column] if row and column else ())
        panel = layout.boxes["feedback"]
        height = panel.height * 5 // 6 // len(lines)
        labels = [
            self._label(
                panel._replace(top=panel.top + panel.height // 12 + line * height, height=height), *words
            )
            for line, words in enumerate(lines)
        ]
        return [
            *table_shapes(self._block, layout, numbers, row, column),
            *self._panels(place, place + outcome),
            *labels,
        ]

    def figure(self, place: int, size: Size) -> Figure:
        """The round's table with the participant's own choice, for a question about it."""
        orientation = self.layout(place).orientation
        return table_figure(self._block, size, orientation, self._numbers(place, ()), self.labels(place)[0])

    def labels(self, place: int) -> tuple[int | None, int | None]:
        """The row and the column that counted."""
        played, (row, column, _) = self._match.played[place], self.layout(place).orientation
        return _label_of(played.choice, row), _label_of(played.opponent_choice, column)

    def move_names(self, place: int) -> tuple[str, str]:
        """Both moves, as the screen called them."""
        cooperating = self.layout(place).orientation[:2]
        own, other = (
            move_name(self._block, label, cooperation) if label else "–"
            for label, cooperation in zip(self.labels(place), cooperating, strict=True)
        )
        return own, other

    def _numbers(self, place: int, uncovered: Container[str | None]) -> dict[str, int]:
        hidden, game = self._match.settings.reveal_on_hover, self._match.plan[place].game
        return {aoi: payoff_in(aoi, game) for aoi in PAYOFF_AOIS if not hidden or aoi in uncovered}

    def _panels(self, place: int, rounds_over: int) -> list[Shape]:
        layout, payment, text = self.layout(place), self._block.protocol.payment, self._block.text
        total, radius = (
            self._match.played[rounds_over - 1].total_points if rounds_over else 0,
            layout.unit // 6,
        )
        shapes: list[Shape] = [Panel(layout.boxes["feedback"], radius=radius)]
        if box := layout.boxes.get("total_points"):
            words = text("total_points", points=number_text(total))
            shapes += [Panel(box, None, radius=radius), self._label(box, words, ACCENT)]
        if (box := layout.boxes.get("total_money")) and payment.per_point:
            words = text("total_money", money=payment.written(payment.worth(total)))
            shapes += [Panel(box, None, radius=radius), self._label(box, words, ACCENT)]
        if box := layout.boxes.get("history"):
            shapes += self._history(
                box, range(place + 1 - (self._match.plan[place].period or 1), rounds_over)
            )
        return shapes

    def _history(self, box: Box, places: range) -> list[Shape]:
        """The supergame's latest rounds."""
        unit, text, match = self.layout(0).unit, self._block.text, self._match
        rows = [
            (text("history_round"), text("you"), self._block.fill("{computer}"), text("history_points"))
        ] + [
            (
                str(match.plan[place].period or "–"),
                *self.move_names(place),
                number_text(match.played[place].points),
            )
            for place in places[-HISTORY_ROWS:]
        ]
        inside = box.grown(-unit // 5)
        height, edges = (
            inside.height // (HISTORY_ROWS + 1),
            [round(inside.width * x) for x in (0, 0.2, 0.48, 0.8, 1)],
        )
        shapes: list[Shape] = [
            Panel(box, radius=unit // 6),
            Panel(inside._replace(top=inside.top + height, height=2), LINE, None),
        ]
        for line, row in enumerate(rows):
            for left, right, words, colour in zip(
                edges, edges[1:], row, (FAINT, BLUE, ORANGE, INK), strict=False
            ):
                cell = Box(inside.left + left, inside.top + line * height, right - left, height)
                shapes.append(Label(cell, words, unit * (9 if line else 8) // 20, colour, bold=not line))
        return shapes

    def _label(self, box: Box, text: str, colour: str) -> Label:
        inside = box._replace(left=box.left + box.width // 20, width=box.width * 9 // 10)
        return Label(inside, text, self.layout(0).unit * 3 // 5, colour)


def _label_of(letter: str | None, cooperation_label: int) -> int | None:
    return label_of(MOVE_LETTERS.index(letter), cooperation_label) if letter else None
