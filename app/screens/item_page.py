"""A page of the questionnaire."""

import math
from collections.abc import Mapping

from PIL.Image import Image

from app.screens.inputs import Click, Key, edited
from app.screens.pages import Pages
from app.screens.prose import text_area
from app.screens.scene import ACCENT, ALERT, FAINT, Label, Panel, Picture, Shape
from app.screens.widgets import Button, bottom_row, button_at, button_shapes, row_of, text_box
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.forms import MAX_ANSWER_LENGTH, Item


class ItemPage:
    """One questionnaire item. An answer counts only once Continue is pressed, so a slip can be mended."""

    def __init__(self, pages: Pages, item: Item, games: Mapping[str, Image]) -> None:
        self._pages, self._item, self._unit = pages, item, pages.unit
        area = text_area(pages.window.size)
        self._question = area._replace(top=area.top + self._unit, height=4 * self._unit)
        self._area = area._replace(
            top=self._question.bottom + self._unit, height=area.height - 6 * self._unit
        )
        self._pictures: dict[str, Picture] = {}
        self._options = self._lay_out_options(games)
        self._entry = ""  # what is typed, or the option that is chosen
        self._refused = False

    def ask(self) -> str | None:
        """The answer, or None if the item was skipped."""
        pages = self._pages
        pictures = {name: Button(picture.box, "") for name, picture in self._pictures.items()}
        pages.present(f"item_{self._item.id}", self._scene(), self._buttons())
        while True:
            event, before = pages.listen(), (self._entry, self._refused)
            pressed = None
            if isinstance(event, Click) and pages.is_meant(event):
                pressed = button_at(self._buttons(), *event[1:]) or button_at(pictures, *event[1:])
            if pressed == "_skip":
                return None
            if pressed == "_next" or (isinstance(event, Key) and event.name == "enter"):
                if answer := self._answer():
                    return answer
                self._refused = bool(self._entry)
            elif self._options:
                self._entry = pressed or self._entry
            else:
                self._entry = edited(self._entry, event, MAX_ANSWER_LENGTH)
            if (self._entry, self._refused) != before:
                pages.window.show([*self._scene(), *button_shapes(self._buttons(), self._unit)])

    def _answer(self) -> str | None:
        return (self._entry or None) if self._options else self._item.typed_answer(self._entry)

    def _buttons(self) -> dict[str, Button]:
        texts = {"_skip": self._pages.text("skip")} if self._item.optional else {}
        way_on = bottom_row(
            self._pages.window.size, texts | {"_next": self._pages.text("next")}, self._answer() and "_next"
        )
        return way_on | {name: b._replace(strong=name == self._entry) for name, b in self._options.items()}

    def _scene(self) -> list[Shape]:
        item, unit, text = self._item, self._unit, self._pages.text
        shapes: list[Shape] = [
            Label(self._question, item.text, unit * 5 // 4, bold=True),
            *self._pictures.values(),
        ]
        if self._entry in self._pictures:
            shapes.append(Panel(self._pictures[self._entry].box.grown(unit // 5), None, ACCENT, 0, unit // 5))
        if not self._options:
            box = self._middle_row(1, 10 * unit if item.kind == "number" else self._area.width)[0]
            hint = (
                text("number_hint", least=item.least, most=item.most)
                if item.kind == "number"
                else text("text_hint")
            )
            shapes += text_box(box, self._entry, unit, focused=True)
            under = self._area._replace(top=box.bottom, height=3 * unit)
            shapes.append(
                Label(under, hint, unit * 4 // 5, ALERT if self._refused and not self._answer() else FAINT)
            )
        elif item.kind == "scale":
            first, *_, last = (button.box for button in self._options.values())
            half = Box(first.left, first.bottom, (last.right - first.left - unit) // 2, 3 * unit)
            shapes.append(Label(half, item.low_label, unit * 4 // 5, FAINT, "left"))
            half = half._replace(left=last.right - half.width)
            shapes.append(Label(half, item.high_label, unit * 4 // 5, FAINT, "right"))
        return shapes

    def _lay_out_options(self, games: Mapping[str, Image]) -> dict[str, Button]:
        item, unit = self._item, self._unit
        if item.kind == "scale":
            steps = [str(step) for step in range(item.least, item.most + 1)]
            boxes = self._middle_row(len(steps), max(3 * unit, 24 * unit // len(steps)))
            return {step: Button(box, step) for step, box in zip(steps, boxes, strict=True)}
        if item.kind == "choice":
            boxes = self._grid(
                len(item.options), 1 if len(item.options) <= 6 else 2, (22 * unit, 5 * unit // 2)
            )
            return {
                name: Button(box, item.options[name]) for name, box in zip(item.options, boxes, strict=True)
            }
        return self._lay_out_games(games) if item.kind == "game" else {}

    def _lay_out_games(self, games: Mapping[str, Image]) -> dict[str, Button]:
        """Pictures in the order played, each over a button with its number. No version is named."""
        buttons, caption = {}, 2 * self._unit
        columns = min(len(games), 3 if len(games) <= 6 else 4)
        boxes = self._grid(len(games), columns, (16 * self._unit, 14 * self._unit))
        for number, ((name, image), box) in enumerate(zip(games.items(), boxes, strict=True), 1):
            scale = min(box.width / image.width, (box.height - caption) / image.height)
            x, y = box.centre
            picture = Box.around(x, y - caption / 2, image.width * scale, image.height * scale)
            self._pictures[name] = Picture(picture, image)
            under = picture._replace(top=picture.bottom + caption // 5, height=caption * 4 // 5)
            buttons[name] = Button(under, self._pages.text("game_number", number=number))
        return buttons

    def _middle_row(self, count: int, widest: int) -> list[Box]:
        row = self._area._replace(top=self._area.top + 5 * self._unit, height=self._unit * 5 // 2)
        return row_of(count, row, widest, self._unit // 2)

    def _grid(self, count: int, columns: int, largest: tuple[int, int]) -> list[Box]:
        gap, rows = self._unit * 3 // 4, math.ceil(count / columns)
        height = min(largest[1], (self._area.height + gap) // rows - gap)
        strips = (
            self._area._replace(top=self._area.top + row * (height + gap), height=height)
            for row in range(rows)
        )
        return [box for strip in strips for box in row_of(columns, strip, largest[0], gap)][:count]
