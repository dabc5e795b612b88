"""Takes a participant through whatever is left of their session: consent, the blocks, payment and debrief."""

from collections.abc import Callable
from contextlib import nullcontext

from app.session.block_run import BlockRun
from app.session.devices import Devices
from app.session.instructions import instruct
from app.session.pages import Pages
from app.session.partner import await_group
from app.session.state import Stopped
from app.session.task import TaskRunner, runner_for

Play = Callable[[TaskRunner, BlockRun], None]


class Sequence:
    def __init__(
        self, pages: Pages, devices: Devices, play: Play = lambda runner, run: runner.run(run)
    ) -> None:
        self._pages, self._devices, self._play = pages, devices, play
        self._state, self._record = pages.state, pages.state.recorder.record
        self._done = {event.data["step"] for event in self._record.named("step_done")}

    def run(self) -> None:
        """Raises `Stopped` if someone stops the session."""
        state, runners = self._state, [runner_for(block) for block in self._state.session.blocks]
        left = [runner for runner in runners if not self._is_over(runner)]
        tracked = [runner for runner in left if runner.settings.eye_tracking]
        if tracked:
            self._devices.connect(consented=False)
        if not state.skip_intro:
            self._show("handover")
        self._once("consent", self._consent)
        if tracked:
            self._devices.connect(consented=True)
        for runner in left:
            self._block(runner, last_tracked=[runner] == tracked[-1:])
        state.enter_block(None)
        self._pages.until_saved()
        for runner in runners:
            if text := runner.closing_text(self._record.of(runner.block)):
                self._pages.message(f"{runner.block.task}_result", text)
        self._payment()
        self._last_page("debrief", lambda: state.recorder.end_as("finished"))

    def _is_over(self, runner: TaskRunner) -> bool:
        progress = runner.progress(self._record.of(runner.block))
        return progress.done >= progress.total

    def _show(self, key: str, /, **values: object) -> None:
        self._pages.message(key, self._state.text(key, **values))

    def _last_page(self, key: str, on_reaching_it: Callable[[], None]) -> None:
        """Once it has been seen, closing the window ends the session just as its button does."""
        text = self._state.text
        self._pages.message(key, text(key), {"next": text("finish")}, on_last_page=on_reaching_it)

    def _once(self, step: str, show: Callable[[], None]) -> None:
        if step not in self._done and not self._state.skip_intro:
            show()
            self._state.log("step_done", step=step)
            self._pages.until_saved()

    def _consent(self) -> None:
        text = self._state.text
        options = {"decline": text("consent_decline"), "agree": text("consent_agree")}
        agreed = self._pages.message("consent", text("consent"), options) == "agree"
        self._state.log("consent", agreed=agreed, text=text("consent"))
        if not agreed:
            self._state.recorder.end_as("declined")
            self._last_page("declined", lambda: None)
            raise Stopped

    def _block(self, runner: TaskRunner, last_tracked: bool) -> None:
        state, block = self._state, runner.block
        state.enter_block(block)
        self._once(f"{block.name}_instructions", lambda: instruct(self._pages, runner))
        with self._devices.recording(last_tracked) if block.settings.eye_tracking else nullcontext():
            run = BlockRun(block, self._pages, self._devices)
            if block.pair_play:
                await_group(self._pages)
            if block.rules.trial_count(block) and not state.skip_intro:
                run.ready()
            try:
                self._play(runner, run)
            finally:
                run.log_timing()

    def _payment(self) -> None:
        protocol, points = self._state.session.protocol, self._record.points
        payment, scores = protocol.payment, any(protocol.points_range)
        money = payment.written(payment.due(points))
        if scores and payment.per_point:
            self._show("payment", points=points, money=money)
            return
        if scores:
            self._show("points_only", points=points)
        if payment.show_up_fee:
            self._pages.message("payment", self._state.text("payment_fee_only", money=money))
