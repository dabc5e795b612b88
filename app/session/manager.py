"""Takes a participant through whatever is left of their session."""

import gc
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from PIL import Image

from app.clock import Clock
from app.screens.comprehension import check_understanding
from app.screens.dilemma import DilemmaTask
from app.screens.dilemma_scene import DilemmaView, example_table
from app.screens.item_page import ItemPage
from app.screens.pages import Pages
from app.session.eye_tracking import EyeTracking
from app.session.sitting import Sitting, Stopped
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.money import Payment
from experiment_protocols.tasks.dilemma.layout import lay_out
from experiment_protocols.tasks.platformer.drawing import draw_level
from participants_db.recording.recorder import Recorder
from participants_db.records import Record, last_time_ms, read_record
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from app.screens.window import Window

RESUME_GAP_MS = 10_000  # the session's clock skips this much, however long the break really was
_SWITCH_INTERVAL_S = 0.0002  # by default another thread could keep an input waiting for 5 ms
_EXAMPLE_POINTS = 1000


def conduct(store: Store, session: Session, window: "Window") -> None:
    """Returns when the session has finished or been stopped."""
    with Recorder(store, session) as recorder:
        record, reached_ms = read_record(store, session), last_time_ms(store, session)
        geometry = _geometry(record, window)
        clock = window.clock = Clock(0.0 if reached_ms is None else reached_ms + RESUME_GAP_MS)
        sitting = Sitting(session, recorder, clock, session.options.get("skip_intro", False))
        recorder.sitting(clock.now())
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        gc.freeze()  # a sweep through all of PsychoPy's objects would cost several frames
        try:
            Manager(Pages(window, sitting, geometry), record).run()
        except Stopped:
            sitting.note("stopped")


def _geometry(record: Record, window: "Window") -> Geometry:
    """The AOIs are stored once, so an unfinished dilemma must go on at the size it began with."""
    session, protocol = record.session, record.session.protocol
    if session.geometry is None:
        return session.station.geometry(window.screen_size, window.size)
    began = session.geometry.width_px, session.geometry.height_px
    if (
        began != window.size
        and "dilemma" in protocol.tasks
        and len(record.trials) < len(protocol.dilemma.games)
    ):
        raise PlaylabError(
            "{} began in a window of {} x {} pixels, and this one has {} x {}. ".format(
                session.code, *began, *window.size
            )
            + "Set the screen back to the resolution it had, then resume."
        )
    return session.geometry


def _rate(payment: Payment) -> str:
    """What the instructions' 1000 points are worth, exactly: only the final sum is rounded."""
    worth = (_EXAMPLE_POINTS * payment.per_point).normalize()
    decimals = max(payment.decimals, -int(worth.as_tuple().exponent))
    return f"{worth:.{decimals}f} {payment.currency}"


class Manager:
    def __init__(self, pages: Pages, record: Record) -> None:
        self._pages, self._record = pages, record
        self._sitting, self._session, self._protocol = pages.sitting, record.session, record.session.protocol
        self._done = {event.data["step"] for event in record.named("step_done")}
        self._points = record.points

    def run(self) -> None:
        if self._session.geometry is None:
            has_aois = "dilemma" in self._protocol.tasks
            self._sitting.recorder.screen(self._pages.geometry, self._view().layout.aois if has_aois else {})
        if not self._sitting.skip_intro:
            self._show("handover")
        self._introduce("consent", self._consent)
        for task in self._protocol.tasks:
            {"dilemma": self._dilemma, "platformer": self._platformer}[task]()
        self._questionnaire()
        self._sitting.recorder.end_as("finished")
        self._pages.until_saved()
        payment = self._protocol.payment
        self._show(
            "payment" if "dilemma" in self._protocol.tasks else "payment_fee_only",
            points=self._points,
            money=payment.written(payment.due(self._points)),
        )
        self._pages.message(
            "debrief", self._protocol.text("debrief"), {"next": self._protocol.text("finish")}
        )

    def _show(self, key: str, **values: object) -> None:
        self._pages.message(key, self._protocol.text(key, **values))

    def _introduce(self, step: str, show: Callable[[], None]) -> None:
        if step not in self._done and not self._sitting.skip_intro:
            show()
            self._sitting.note("step_done", step=step)
            self._pages.until_saved()

    def _consent(self) -> None:
        text = self._protocol.text
        options = {"decline": text("consent_decline"), "agree": text("consent_agree")}
        agreed = self._pages.message("consent", text("consent"), options) == "agree"
        self._sitting.note("consent", agreed=agreed, text=text("consent"))
        if not agreed:
            self._sitting.recorder.end_as("declined")
            self._pages.message("declined", text("declined"), {"next": text("finish")})
            raise Stopped

    def _view(self) -> DilemmaView:
        label = self._session.cell.cooperation_label
        return DilemmaView(
            self._protocol, lay_out(self._protocol.dilemma, self._pages.geometry, label), label
        )

    def _dilemma(self) -> None:
        match = self._session.new_match()
        for stored, _ in self._record.trials:
            if match.play(stored.label) != stored:
                raise PlaylabError(
                    f"{self._session.code} does not replay, so it cannot go on. Run `playlab verify`."
                )
        if match.finished:
            return
        self._introduce("dilemma_instructions", self._dilemma_instructions)
        with EyeTracking(self._pages, self._sitting) as eyes:
            eyes.prepare(self._record)
            if not self._sitting.skip_intro:
                self._show("dilemma_ready")
            DilemmaTask(self._pages, self._view(), match, eyes).play()
        self._points = match.total_points

    def _dilemma_instructions(self) -> None:
        protocol, settings, payment = self._protocol, self._protocol.dilemma, self._protocol.payment
        texts = [protocol.text("dilemma_instructions", money=_rate(payment))]
        if settings.reveal_on_hover:
            texts.append(protocol.text("dilemma_hover"))
        if settings.training_games and not settings.training_paid:
            texts.append(protocol.text("dilemma_unpaid", count=settings.training_games))
        table = example_table(protocol, self._pages.window.size)
        self._pages.message("dilemma_instructions", "\n---\n".join(texts), figure=table)
        check_understanding(self._pages, "dilemma", settings.comprehension, table)

    def _platformer(self) -> None:
        games = self._record.games
        if len(games) == len(self._session.cell.games) and games[-1].log.outcome:
            return
        self._introduce("platformer_instructions", self._platformer_instructions)
        window = self._pages.window
        window.show([])
        from app.screens.platformer.games import play_games  # Pygame would delay the first screen
        from app.screens.platformer.window import GameWindow

        # Each window opens before the other closes: the desktop may show codes, and the protocol's name.
        with GameWindow(self._sitting.clock, window.screen, window.windowed) as game_window:
            window.close()
            play_games(game_window, self._sitting, games)
            window.open()

    def _platformer_instructions(self) -> None:
        settings = self._protocol.platformer
        self._show(
            "platformer_instructions", count=len(self._session.cell.games), seconds=settings.time_limit_s
        )
        check_understanding(self._pages, "platformer", settings.comprehension, None)

    def _questionnaire(self) -> None:
        items = [item for item in self._protocol.items() if item.id not in self._record.answers]
        if items and not self._record.answers:
            self._show("questionnaire")
        for item in items:
            answer = ItemPage(self._pages, item, self._game_pictures() if item.kind == "game" else {}).ask()
            self._sitting.recorder.answer(self._sitting.clock.now(), item.id, answer)
            self._pages.until_saved()

    def _game_pictures(self) -> dict[str, Image.Image]:
        settings = self._protocol.platformer
        return {
            name: Image.fromarray(draw_level(settings.level, settings.versions[name]))
            for name in self._session.cell.games
        }
