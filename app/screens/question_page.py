"""One question on a page. An answer counts only once Continue is pressed, so a slip can be corrected."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from app.screens.fields import FIELDS, Field, Illustration, PictureField, Space
from app.screens.prose import Figure, text_area
from app.screens.scene import FAINT, Label, Shape, Size, unit_of
from app.screens.widgets import Button, bottom_row, button_shapes
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.forms import Item

NEXT, SKIP = "_next", "_skip"


@dataclass(frozen=True)
class Question:
    item: Item  # with its placeholders filled in, and its rows and options in the order shown
    earlier: Mapping[str, str | None] = field(default_factory=dict)  # answers to start from
    figure: Figure | None = None  # stands above it
    pictures: Mapping[str, Illustration] = field(default_factory=dict)  # the options of a `game` item
    progress: str = ""
    can_go_back: bool = False


class QuestionPage:
    def __init__(self, size: Size, text: Callable[..., str], question: Question) -> None:
        self._size, self._text, self._question, self._unit = size, text, question, unit_of(size)
        unit, area, item = self._unit, text_area(size), question.item
        self._fixed: list[Shape] = []
        top = area.top
        if question.figure:
            self._fixed += question.figure.draw(top)
            top += question.figure.height + unit // 2
        heading = area._replace(top=top, height=(3 if question.figure else 4) * unit)
        self._fixed.append(Label(heading, item.text, unit * 5 // 4, bold=True))
        if question.progress:
            corner = Box(area.right - 10 * unit, unit // 2, 10 * unit, unit * 3 // 2)
            self._fixed.append(Label(corner, question.progress, unit * 4 // 5, FAINT, "right"))
        top = heading.bottom + unit
        space = Space(area._replace(top=top, height=area.bottom - top), unit, text)
        self.field: Field = (
            PictureField(item, space, question.earlier, question.pictures)
            if question.pictures
            else FIELDS[item.kind](item, space, question.earlier)
        )

    def navigation(self) -> dict[str, Button]:
        texts = ({SKIP: self._text("skip")} if self._question.item.optional else {}) | {
            NEXT: self._text("next")
        }
        back = self._text("back") if self._question.can_go_back else None
        return bottom_row(self._size, texts, NEXT if self.field.answers() else None, back)

    def scene(self) -> list[Shape]:
        return [*self._fixed, *self.field.shapes(), *button_shapes(self.navigation(), self._unit)]
