"""Rounds with another person: waiting for the group, and trading moves through the room's host."""

from collections.abc import Callable, Sequence

from app.screens.prose import message_scene
from app.screens.scene import Scene
from app.session.block_run import BlockRun, Response
from app.session.host import HostConnection, Reply
from app.session.pages import Pages
from app.session.state import Screen
from experiment_protocols.protocol.groups import Move
from participants_db.records import Look

WAITING = "waiting_for_others"  # the screen's name
NOTICEABLE_MS = 100  # a shorter wait gets no screen of its own, which would only flash


def await_group(pages: Pages) -> None:
    host = _host(pages)
    _wait(
        pages, host.group_has_begun, lambda: message_scene(pages.window.size, pages.state.text("please_wait"))
    )


class Partner:
    """A round is `save_move`, `exchange` and then `BlockRun.save_trial`.

    After a resume, `saved_move` gives a move that was made before, and it must be exchanged as it is.
    """

    def __init__(self, run: BlockRun) -> None:
        self._run, self._host = run, _host(run.pages)

    @property
    def is_substitute(self) -> bool:
        """In the coming round, as far as is known now. The partner may still leave during it."""
        return self._host.meets_substitute(self._run.block.name, self._run.done)

    def save_move(self, response: Response[int], looks: Sequence[Look] = ()) -> None:
        recorder = self._run.recorder
        recorder.event(
            response.end_ms, "move", trial=recorder.next_trial, response=vars(response), looks=looks
        )
        self._run.pages.until_saved()

    def saved_move(self) -> tuple[Response[int], list[Look]] | None:
        for event in self._run.record.named("move")[-1:]:
            if event.data["trial"] == self._run.recorder.next_trial:
                return Response(**event.data["response"]), [Look(*look) for look in event.data["looks"]]
        return None

    def exchange(self, move: Move, waiting: Callable[[], Scene]) -> Reply:
        """The `waiting` scene is the same whether the partner is thinking or the network is down."""
        run, host = self._run, self._host
        host.send_move(run.block.name, run.done, move, run.state.clock)
        _wait(run.pages, lambda: host.reply() is not None, waiting)
        reply = host.reply()
        assert reply
        return reply


def _host(pages: Pages) -> HostConnection:
    assert pages.state.host, "a block between people runs only in a room"
    return pages.state.host


def _wait(pages: Pages, is_over: Callable[[], bool], scene: Callable[[], Scene]) -> None:
    show_at_ms: float | None = pages.state.clock.now() + NOTICEABLE_MS
    while not is_over():
        if show_at_ms and pages.state.clock.now() >= show_at_ms:
            pages.present(Screen(WAITING), scene())
            show_at_ms = None
        pages.listen()
