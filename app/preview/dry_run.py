"""A whole session with no display, no store and no waiting."""

import threading
from collections.abc import Iterator
from typing import NamedTuple, cast

from app.clock import Clock
from app.screens.inputs import Click, Input, Key, Typed
from app.screens.question_page import NEXT
from app.screens.scene import Scene, Size
from app.screens.window import Window
from app.session.devices import Devices
from app.session.host import Reply
from app.session.pages import Pages
from app.session.sequence import Sequence
from app.session.state import Screen, SessionState
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.groups import Move
from participants_db.recording.recorder import Recorder
from participants_db.recording.writer import Write, Writer
from participants_db.sessions import Session
from participants_db.store import Store

_STEP_MS = 200  # from one poll to the next: short of a freeze
_READING_MS = 500


class Shown(NamedTuple):
    block: str | None
    name: str
    scene: Scene
    trials_done: int  # in its block


class SteppedClock(Clock):
    def __init__(self, start_ms: float = 0.0) -> None:
        self.time_ms = start_ms

    def now(self) -> float:
        return self.time_ms


class ScriptedWindow(Window):
    """Answers each screen as a participant might, and gets each comprehension question wrong once."""

    state: SessionState

    def __init__(self, clock: SteppedClock, size: Size) -> None:
        super().__init__(clock)
        self.size = size
        self.shown: list[Shown] = []
        self._clock, self._began_ms = clock, clock.now()
        self._screen: Screen | None = None
        self._script: Iterator[Input | None] = iter(())

    def show(self, scene: Scene) -> float:
        self.scene = scene
        return self.clock.now()

    def _read_input(self, wait: bool) -> None:
        if not wait:
            return
        self._clock.time_ms += _STEP_MS
        if (screen := self.state.screen) is not self._screen:
            block = self.state.recorder.block
            done = sum(trial.block == block for trial in self.state.recorder.record.trials)
            self.shown.append(Shown(block, screen.name, self.scene, done))
            self._screen, self._script = screen, self._answers(screen, done)
        if event := next(self._script, None):
            self._inputs.append(event)

    def _answers(self, screen: Screen, trials_done: int) -> Iterator[Input | None]:
        yield from [None] * (_READING_MS // _STEP_MS)
        targets = screen.targets
        if screen.field:
            yield from (self._press(button.box) for button in screen.field.buttons.values())
            yield Typed(self.clock.now(), str(screen.field.item.least))
            yield self._press(targets[NEXT])
        elif screen.name == "comprehension" and "next" not in targets:
            yield self._press(targets[self._comprehension_answer()])
        elif screen.name == "trial":
            yield from self._trial_answer(screen, trials_done)
        elif targets:
            yield self._press(targets.get("agree") or targets.get("next") or next(iter(targets.values())))

    def _trial_answer(self, screen: Screen, trials_done: int) -> Iterator[Input]:
        if trials_done != 1 or not screen.deadline_s:  # to see a timeout
            yield self._press(list(screen.targets.values())[trials_done % len(screen.targets)])

    def _comprehension_answer(self) -> str:
        assert self.state.block
        asked = self.state.recorder.record.of(self.state.block).named("comprehension")
        events = [event for event in asked if event.time_ms > self._began_ms]  # a resume asks them all again
        _, check = self.state.block.new_checks()[sum(event.data["correct"] for event in events)]
        retry = events and not events[-1].data["correct"]
        return check.answer if retry else next(option for option in check.options if option != check.answer)

    def _press(self, target: Box | str) -> Input:
        now = self.clock.now()
        return Key(now, target) if isinstance(target, str) else Click(now, *map(round, target.centre))


class _ScriptedHost:
    """Keeps the participant waiting, tries each move of the other's, and ends with a substitute."""

    def __init__(self, session: Session, clock: Clock) -> None:
        self._plays, self._clock = (
            {each.name: each.pair_play for each in session.blocks if each.pair_play},
            clock,
        )
        self._begins_ms: float | None = None
        self._reply, self._due_ms = Reply(None, False), 0.0

    def group_has_begun(self) -> bool:
        self._begins_ms = self._begins_ms or self._clock.now() + _READING_MS
        return self._clock.now() > self._begins_ms

    def meets_substitute(self, block: str, round: int) -> bool:
        return 0 < round == len(self._plays[block].stages) - 1

    def send_move(self, block: str, round: int, move: Move, clock: Clock) -> None:
        moves = self._plays[block].moves
        self._reply = Reply(moves[round % len(moves)], self.meets_substitute(block, round))
        self._due_ms = clock.now() + _READING_MS

    def reply(self) -> Reply | None:
        return self._reply if self._clock.now() > self._due_ms else None


class _Discarding(Writer):
    def __init__(self) -> None:
        self.failure = self.request = None

    def put(self, *writes: Write) -> None:
        pass

    def saved(self) -> threading.Event:
        done = threading.Event()
        done.set()
        return done


def dry_run(session: Session, size: Size, recorder: Recorder | None = None) -> list[Shown]:
    """The screens in the order shown. Nothing is stored, unless an open recorder is given."""
    recorder = recorder or Recorder(cast(Store, None), session, _Discarding())
    events = recorder.record.events
    clock = SteppedClock(events[-1].time_ms + 60_000 if events else 0)
    window, geometry = ScriptedWindow(clock, size), session.station.geometry(size, size)
    state = window.state = SessionState(
        session, recorder, clock, geometry, window, host=_ScriptedHost(session, clock)
    )
    if not recorder.record.aois:
        recorder.screen(geometry, {block.name: block.rules.aois(block, geometry) for block in session.blocks})
    pages = Pages(state)
    Sequence(pages, Devices(pages, None, None), lambda runner, run: runner.preview(run)).run()
    return window.shown
