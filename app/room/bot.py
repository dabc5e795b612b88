"""A scripted seat for pilots. It goes through the session's real screens, fast and without a window."""

import random
import threading
import time
from collections.abc import Iterator
from typing import cast

from analysis.simulation.block import SimulatedBlock
from analysis.simulation.headless import SCREEN_PX
from analysis.simulation.person import Effects, Person
from analysis.task import TaskAnalysis, analysis_of
from app.preview.dry_run import ScriptedWindow, SteppedClock
from app.room.connection import Connection
from app.room.station import StationLoop
from app.screens.inputs import Input
from app.session.block_run import BlockRun
from app.session.devices import Devices
from app.session.pages import Pages
from app.session.partner import WAITING
from app.session.run import RESUME_GAP_MS
from app.session.sequence import Sequence
from app.session.state import Screen, SessionState, Stopped
from app.session.status import StatusWriter, status_file
from app.session.task import TaskRunner
from experiment_protocols.errors import PlaylabError
from participants_db.recording.recorder import Recorder
from participants_db.recording.writer import Write, Writer
from participants_db.records import last_time_ms
from participants_db.sessions import Session
from participants_db.store import Store

STEP_S = 0.005  # the real time for each step of its clock
LONGEST_SILENCE_S = 60  # from the host, while no session is running


class BotStation(StationLoop):
    def __init__(self, store: Store, connection: Connection) -> None:
        super().__init__(store, connection)
        self._began_s = time.monotonic()

    def idle(self) -> bool:
        connection, orders = self.connection, self.connection.orders
        if trouble := self.problem or (not self.session and connection.refusal):
            raise PlaylabError(trouble)
        own = self.session.uid if self.session else None
        released = bool(orders and (orders.released or orders.closing or (own and orders.uid != own)))
        over = released or bool(self.session and not self.session.resumable)
        if over and connection.uploader.all_sent:
            return False
        if time.monotonic() > (connection.heard_s or self._began_s) + LONGEST_SILENCE_S:
            if not over:
                raise PlaylabError("The host has gone. Start it again, and then this station.")
            print("The host has gone. Whatever it lacks is sent when this station joins it again.")
            return False
        time.sleep(0.02)
        return True

    def take_part(self, session: Session) -> None:
        store = self.store
        with Recorder(store, session) as recorder:
            reached_ms = last_time_ms(store, session)
            clock = SteppedClock(0.0 if reached_ms is None else reached_ms + RESUME_GAP_MS)
            window, geometry = (
                _BotWindow(clock, self.connection.news),
                session.station.geometry(SCREEN_PX, SCREEN_PX),
            )
            state = window.state = SessionState(
                session, recorder, clock, geometry, window, host=self.connection
            )
            recorder.started(clock.now())
            if not session.geometry:
                recorder.screen(
                    geometry, {each.name: each.rules.aois(each, geometry) for each in session.blocks}
                )
            pages = _BotPages(state)
            devices = Devices(pages, None, None)
            with StatusWriter(status_file(store, session.uid), state, devices):
                try:
                    Sequence(pages, devices, _play).run()
                except Stopped:
                    state.log("stopped")


class _BotWindow(ScriptedWindow):
    def __init__(self, clock: SteppedClock, news: threading.Event) -> None:
        super().__init__(clock, SCREEN_PX)
        self._news = news

    def _read_input(self, wait: bool) -> None:
        if wait:
            self._news.wait(10 * STEP_S if self.state.screen.name in (WAITING, "paused") else STEP_S)
            self._news.clear()
        super()._read_input(wait)
        self.shown.clear()

    def _trial_answer(self, screen: Screen, trials_done: int) -> Iterator[Input]:
        yield self._press(random.choice(list(screen.targets.values())))


class _BotPages(Pages):
    def until_saved(self, then: object = None) -> None:
        saved = self.state.recorder.saved()
        while not saved.wait(0.1):
            self.listen()


class _Collecting(Writer):
    def __init__(self) -> None:
        self.writes: list[Write] = []

    def put(self, *writes: Write) -> None:
        self.writes += writes


def _play(runner: TaskRunner, run: BlockRun) -> None:
    """A task that needs a real window is left to its scripted player, and stored whole or not at all."""
    if type(runner).preview is TaskRunner.preview:
        runner.run(run)
        return
    block, recorder, clock = run.block, run.recorder, cast(SteppedClock, run.state.clock)
    if type(analysis_of(block.task)).simulate is TaskAnalysis.simulate:
        raise PlaylabError(f"The task {block.task} has no scripted player, so no bot can play it.")
    simulation = SimulatedBlock(
        block, Person.drawn(block.seed, Effects()), recorder, run.geometry, clock.now()
    )
    writer, collected = recorder.writer, _Collecting()
    recorder.writer = collected
    try:
        analysis_of(block.task).simulate(simulation)
    finally:
        recorder.writer = writer
    writer.put(*collected.writes)
    clock.time_ms = simulation.now_ms
    run.pages.until_saved()
