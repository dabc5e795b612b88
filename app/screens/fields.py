"""The parts of a question's page that take the answer: one class for each way of answering."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from PIL.Image import Image

from app.screens.inputs import Click, Drag, Input, edited, pressed
from app.screens.scene import ACCENT, ALERT, FAINT, LINE, PAPER, TINT, Label, Panel, Picture, Shape
from app.screens.widgets import Button, button_at, button_shapes, row_of, text_box
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.forms import MAX_ANSWER_LENGTH, Item

Answers = dict[str, str | None]  # by item


class Illustration(NamedTuple):
    """An option that is shown as a picture."""

    image: Image
    name: str
    reminder: str


class Space(NamedTuple):
    """What a field is given."""

    area: Box
    unit: int
    text: Callable[..., str]  # the protocol's texts, by key


class Field(ABC):
    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        self.item, self.area, self.unit, self.text = item, *space
        self.entry = earlier.get(item.id) or ""
        self.buttons: dict[str, Button] = {}
        self.refused = False  # Continue was pressed on an invalid answer

    def answers(self) -> Answers | None:
        """None while it is not answered."""
        return {self.item.id: self.entry} if self.entry else None

    def take(self, event: Input) -> None:
        if isinstance(event, Click):
            self.entry = button_at(self.buttons, event.x, event.y) or self.entry

    @abstractmethod
    def shapes(self) -> list[Shape]: ...

    def _row(self) -> Box:
        """Where a one-line answer stands."""
        top = self.area.top + min(5 * self.unit, max(0, self.area.height - 11 * self.unit // 2))
        return self.area._replace(top=top, height=self.unit * 5 // 2)

    def _note(self, under: Box, words: str, colour: str = FAINT) -> Label:
        return Label(
            self.area._replace(top=under.bottom, height=3 * self.unit), words, self.unit * 4 // 5, colour
        )

    def _end_labels(self, span: Box) -> list[Shape]:
        half = Box(span.left, span.bottom, (span.width - self.unit) // 2, self.unit * 5 // 2)
        return [
            Label(half, self.item.low_label, self.unit * 4 // 5, FAINT, "left"),
            Label(
                half._replace(left=span.right - half.width),
                self.item.high_label,
                self.unit * 4 // 5,
                FAINT,
                "right",
            ),
        ]

    def _grid(self, count: int, columns: int, largest: tuple[int, int]) -> list[Box]:
        gap, rows = self.unit * 3 // 4, math.ceil(count / columns)
        height = min(largest[1], (self.area.height + gap) // rows - gap)
        strips = (
            self.area._replace(top=self.area.top + row * (height + gap), height=height) for row in range(rows)
        )
        return [box for strip in strips for box in row_of(columns, strip, largest[0], gap)][:count]

    def _button_shapes(self, chosen: Sequence[str]) -> list[Shape]:
        return button_shapes(
            {name: b._replace(strong=name in chosen) for name, b in self.buttons.items()}, self.unit
        )


class TypedField(Field):
    def answers(self) -> Answers | None:
        answer = self.item.typed_answer(self.entry)
        return None if answer is None else {self.item.id: answer}

    def take(self, event: Input) -> None:
        self.entry = edited(self.entry, event, MAX_ANSWER_LENGTH)

    def shapes(self) -> list[Shape]:
        item, number = self.item, self.item.kind == "number"
        [box] = row_of(1, self._row(), 10 * self.unit if number else self.area.width, 0)
        hint = (
            self.text("number_hint", least=item.least, most=item.most) if number else self.text("text_hint")
        )
        colour = ALERT if self.refused and self.entry and not self.answers() else FAINT
        return [*text_box(box, self.entry, self.unit, focused=True), self._note(box, hint, colour)]


class ScaleField(Field):
    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        super().__init__(item, space, earlier)
        steps, unit = [str(step) for step in range(item.least, item.most + 1)], self.unit
        boxes = row_of(len(steps), self._row(), max(3 * unit, 24 * unit // len(steps)), unit // 2)
        self.buttons = {step: Button(box, step) for step, box in zip(steps, boxes, strict=True)}

    def shapes(self) -> list[Shape]:
        first, *_, last = (button.box for button in self.buttons.values())
        return self._button_shapes([self.entry]) + self._end_labels(
            first._replace(width=last.right - first.left)
        )


class SliderField(Field):
    """It has no handle until it is clicked, since a starting place would anchor the answer."""

    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        super().__init__(item, space, earlier)
        [self._track] = row_of(1, self._row(), 32 * self.unit, 0)
        self.buttons = {"slider": Button(self._track.grown(self.unit), "")}
        self._held = False

    def take(self, event: Input) -> None:
        item, track = self.item, self._track
        if isinstance(event, Click):
            self._held = bool(button_at(self.buttons, event.x, event.y))
        if isinstance(event, Click | Drag) and self._held:
            self._set(item.least + round((event.x - track.left) / track.width * (item.most - item.least)))
        elif self.entry and pressed(event, "LEFT", "RIGHT"):
            self._set(int(self.entry) + (1 if pressed(event, "RIGHT") else -1))

    def shapes(self) -> list[Shape]:
        item, track, unit = self.item, self._track, self.unit
        y = track.top + track.height * 3 // 4
        shapes: list[Shape] = [
            Panel(Box.around(track.centre[0], y, track.width, unit // 3), LINE, None, unit // 6)
        ]
        shapes += [
            Panel(Box.around(x, y, max(2, unit // 8), unit), FAINT, None) for x in (track.left, track.right)
        ]
        ends = self._end_labels(track)
        if not self.entry:
            hint = Label(
                track._replace(height=track.height // 2), self.text("slider_hint"), unit * 4 // 5, FAINT
            )
            return [*shapes, *ends, hint]
        x = track.left + track.width * (int(self.entry) - item.least) / (item.most - item.least)
        value = Label(Box.around(x, y - 1.4 * unit, 5 * unit, 1.4 * unit), self.entry, unit, bold=True)
        return [*shapes, *ends, Panel(Box.around(x, y, unit, unit), ACCENT, None, unit // 2), value]

    def _set(self, value: int) -> None:
        self.entry = str(min(max(value, self.item.least), self.item.most))


class ChoiceField(Field):
    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        super().__init__(item, space, earlier)
        count, tall = len(item.options), 5 * self.unit // 2
        columns = count if self.area.height < 3 * tall else 1 if count <= 6 else 2
        boxes = self._grid(count, columns, (22 * self.unit, tall))
        self.buttons = {
            name: Button(box, item.options[name]) for name, box in zip(item.options, boxes, strict=True)
        }

    def shapes(self) -> list[Shape]:
        return self._button_shapes([self.entry])


class MultipleField(ChoiceField):
    """Its answer is a JSON list of the options chosen."""

    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        self._hint = space.area._replace(top=space.area.top - space.unit * 3 // 2, height=space.unit * 3 // 2)
        super().__init__(item, space, earlier)

    def take(self, event: Input) -> None:
        if isinstance(event, Click) and (name := button_at(self.buttons, event.x, event.y)):
            chosen = sorted(set(self._chosen) ^ {name})
            self.entry = json.dumps(chosen, ensure_ascii=False) if chosen else ""

    def shapes(self) -> list[Shape]:
        hint = Label(self._hint, self.text("multiple_hint"), self.unit * 4 // 5, FAINT)
        return [hint, *self._button_shapes(self._chosen)]

    @property
    def _chosen(self) -> list[str]:
        return json.loads(self.entry or "[]")


class GridField(Field):
    def __init__(self, item: Item, space: Space, earlier: Mapping[str, str | None]) -> None:
        super().__init__(item, space, earlier)
        self._chosen = {row: earlier.get(row) for row in item.rows}
        area, unit, steps = self.area, self.unit, range(item.least, item.most + 1)
        pitch = min(3 * unit, 20 * unit // len(steps))
        height = min(3 * unit, (area.height - 3 * unit) // len(item.rows))
        self._steps = Box(area.right - pitch * len(steps), area.top, pitch * len(steps), 3 * unit)
        self._rows = {
            row: area._replace(top=self._steps.bottom + place * height, height=height)
            for place, row in enumerate(item.rows)
        }
        self.buttons = {
            f"{row}={step}": Button(Box(self._steps.left + place * pitch, box.top, pitch, height), str(step))
            for row, box in self._rows.items()
            for place, step in enumerate(steps)
        }

    def answers(self) -> Answers | None:
        """Rows may be left out only where the whole grid may be."""
        answered = (any if self.item.optional else all)(self._chosen.values())
        return dict(self._chosen) if answered else None

    def take(self, event: Input) -> None:
        if isinstance(event, Click) and (name := button_at(self.buttons, event.x, event.y)):
            row, step = name.split("=")
            self._chosen[row] = step

    def shapes(self) -> list[Shape]:
        unit, small = self.unit, self.unit * 4 // 5
        shapes = self._end_labels(self._steps._replace(top=self._steps.top - unit // 2, height=0))
        for place, (row, box) in enumerate(self._rows.items()):
            words = Box(box.left + unit // 2, box.top, self._steps.left - box.left - unit, box.height)
            missing = self.refused and not self._chosen[row]
            shapes += [
                Panel(box, TINT if place % 2 else PAPER, ALERT if missing else None),
                Label(words, self.item.rows[row], unit * 9 // 10, align="left"),
            ]
        for name, (box, step, _) in self.buttons.items():
            row, side = name.split("=")[0], min(box.width, box.height, 2 * unit) * 3 // 5
            fill = ACCENT if self._chosen[row] == step else PAPER
            shapes.append(Panel(Box.around(*box.centre, side, side), fill, FAINT, side // 2))
            if box.top == self._steps.bottom:
                shapes.append(
                    Label(box._replace(top=box.top - 5 * unit // 4, height=5 * unit // 4), step, small)
                )
        return shapes


class PictureField(Field):
    """Each picture stands over a button with its name, and a line that recalls it."""

    def __init__(
        self, item: Item, space: Space, earlier: Mapping[str, str | None], options: Mapping[str, Illustration]
    ) -> None:
        super().__init__(item, space, earlier)
        self._pictures: dict[str, Picture] = {}
        self._reminders: list[Shape] = []
        unit, columns = self.unit, min(len(options), 3 if len(options) in (5, 6) else 4)
        boxes = self._grid(len(options), columns, (16 * unit, 16 * unit))
        button, reminder = unit * 3 // 2, 2 * unit
        for (value, (image, name, words)), box in zip(options.items(), boxes, strict=True):
            scale = min(box.width / image.width, (box.height - button - reminder) / image.height)
            width, height = round(image.width * scale), round(image.height * scale)
            picture = Box(round(box.centre[0] - width / 2), box.top, width, height)
            self._pictures[value] = Picture(picture, image)
            self.buttons[value] = Button(
                picture._replace(top=picture.bottom + unit // 6, height=button), name
            )
            under = box._replace(top=self.buttons[value].box.bottom, height=reminder)
            self._reminders.append(Label(under, words, unit * 2 // 3, FAINT))

    def take(self, event: Input) -> None:
        super().take(event)
        if isinstance(event, Click):
            hit = (
                value for value, picture in self._pictures.items() if picture.box.contains(event.x, event.y)
            )
            self.entry = next(hit, self.entry)

    def shapes(self) -> list[Shape]:
        shapes = [*self._pictures.values(), *self._reminders, *self._button_shapes([self.entry])]
        if self.entry in self._pictures:
            shapes.append(Panel(self._pictures[self.entry].box, None, ACCENT, 0, self.unit // 5))
        return shapes


FIELDS: dict[str, type[Field]] = {
    "number": TypedField,
    "text": TypedField,
    "scale": ScaleField,
    "slider": SliderField,
    "choice": ChoiceField,
    "multiple": MultipleField,
    "grid": GridField,
}
