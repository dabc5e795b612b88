"""How the experimenter's start screen looks."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.screens.scene import ACCENT, ALERT, FAINT, Label, Panel, Shape, Size, unit_of
from app.screens.widgets import Button, button_shapes, row_of, text_box
from app.start.form import CAPTIONS, StartForm
from app.trackers.spec import TRACKER_KINDS
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.studies import FOR_ONE_PERSON
from participants_db.sessions import Session

SESSIONS_A_PAGE = 5
# A port or a stream's name is left for the experimenter to type.
TRACKER_SHORTCUTS = {
    kind.caption: kind.example.removesuffix("COM3").removesuffix("NAME") for kind in TRACKER_KINDS.values()
}
# Left, top and width in units, on a page of 44 by 33.
_FIELDS = {
    "code": (1, 5.2, 13),
    "protocol": (1, 9, 27),
    "monitor_inches": (1, 16.3, 8.5),
    "distance_cm": (10.25, 16.3, 8.5),
    "screen": (19.5, 16.3, 8.5),
    "tracker": (1, 19.7, 27),
    "number": (1, 25, 8.5),
    "stations": (10.25, 25, 8.5),
    "trigger_port": (19.5, 25, 8.5),
}


@dataclass(frozen=True)
class StartScene:
    size: Size

    def box(self, left: float, top: float, width: float, height: float) -> Box:
        unit = unit_of(self.size)
        x, y = self.size[0] / 2 + (left - 22) * unit, self.size[1] / 2 + (top - 16.5) * unit
        return Box(round(x), round(y), round(width * unit), round(height * unit))

    def fields(self) -> dict[str, Box]:
        return {name: self.box(*place, 1.7) for name, place in _FIELDS.items()}

    def buttons(self, form: StartForm, sessions: Sequence[Session], more: bool) -> dict[str, Button]:
        """Each is named `action:value`."""
        gap = unit_of(self.size) // 3
        buttons = {}
        for box, kind in zip(
            row_of(2, self.box(15, 5.2, 13, 1.7), 9999, gap), ("participant", "pilot"), strict=True
        ):
            buttons[f"kind:{kind}"] = Button(box, kind.capitalize(), form.pilot == (kind == "pilot"))
        shortcuts = {"protocol": {name: name for name in FOR_ONE_PERSON}, "tracker": TRACKER_SHORTCUTS}
        for name, values in shortcuts.items():
            left, top, width = _FIELDS[name]
            boxes = row_of(len(values), self.box(left, top + 2, width, 1.5), 9999, gap)
            for box, (text, value) in zip(boxes, values.items(), strict=True):
                chosen = form.values[name].partition(":")[0] == value.partition(":")[0]
                buttons[f"{name}:{value}"] = Button(box, text, chosen)
        for row, session in enumerate(sessions):
            top = 7.1 + 4.1 * row
            buttons[f"resume:{session.code}"] = Button(self.box(31, top, 5.8, 1.5), "Resume")
            buttons[f"drop_out:{session.code}"] = Button(self.box(37.2, top, 5.8, 1.5), "Dropped out")
        if more:
            buttons["more:"] = Button(self.box(31, 25.7, 12, 1.3), "Show others")
        buttons["quit:"] = Button(self.box(30, 28.6, 4.5, 2.4), "Quit")
        buttons["start:"] = Button(self.box(35, 28.6, 9, 2.4), "Start the session", strong=True)
        return buttons

    def shapes(
        self, form: StartForm, sessions: Sequence[Session], buttons: dict[str, Button], focus: str
    ) -> list[Shape]:
        unit = unit_of(self.size)
        small = unit * 3 // 4
        shapes: list[Shape] = [
            Label(self.box(0, 0, 20, 2.4), "Playlab", unit * 8 // 5, ACCENT, "left", bold=True),
            Label(self.box(20, 0.3, 24, 2.4), "For the experimenter", small, FAINT, "right"),
            Panel(self.box(0, 3, 29, 10.3), radius=unit // 2, border_width=1),
            Panel(self.box(0, 14.1, 29, 13.5), radius=unit // 2, border_width=1),
            Panel(self.box(30, 3, 14, 24.6), radius=unit // 2, border_width=1),
            Label(self.box(31, 3.6, 12, 1.6), "Unfinished sessions", small, align="left", bold=True),
        ]
        for name, box in self.fields().items():
            caption = box._replace(top=box.top - unit * 5 // 4, height=unit * 5 // 4)
            shapes.append(Label(caption, CAPTIONS[name], small, FAINT, "left"))
            shapes += text_box(box, form.values[name], unit * 7 // 8, name == focus)
        for row, session in enumerate(sessions):
            words = f"{session.code} · {session.protocol.name} · {session.status}"
            shapes.append(Label(self.box(31, 5.5 + 4.1 * row, 12, 1.5), words, small, align="left"))
        if not sessions:
            shapes.append(Label(self.box(31, 5.5, 12, 1.5), "There are none.", small, FAINT, "left"))
        return shapes + button_shapes(buttons, small)

    def foot(self, notice: str, is_fault: bool, store: str) -> list[Shape]:
        unit = unit_of(self.size)
        return [
            Label(self.box(0, 27.9, 29, 3.8), notice, unit * 3 // 4, ALERT if is_fault else FAINT, "left"),
            Label(self.box(0, 31.8, 44, 1.2), f"Data goes to {store}", unit * 5 // 8, FAINT, "left"),
        ]
