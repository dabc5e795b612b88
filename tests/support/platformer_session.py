"""A real session that starts in its first game, and a keyboard to play it with."""

import time
from contextlib import contextmanager

import pytest

from participants_db.recording.writer import ask_session
from participants_db.store import open_store
from tests.support.lab_session import LabSession

# X numbers a key by its place, whatever the layout prints on it.
KEYCODES = {"W": 25, "A": 38, "S": 39, "D": 40, "SPACE": 65, "Q": 24, "ESCAPE": 9, "RETURN": 36, "UP": 111}
X_EVENTS = {"down": 2, "up": 3}


class Keyboard:
    """Real key events by physical place, timed more finely than xdotool can."""

    def __init__(self, display_name):
        self.x = pytest.importorskip("Xlib.display").Display(display_name)

    def send(self, key, action):
        """Returns the moment of sending, in ms of `time.perf_counter`."""
        self.x.xtest_fake_input(X_EVENTS[action], KEYCODES[key])
        sent_ms = time.perf_counter() * 1000
        self.x.flush()
        return sent_ms

    def tap(self, key, hold_ms=2.0):
        down_ms = self.send(key, "down")
        time.sleep(hold_ms / 1000)
        return down_ms, self.send(key, "up")


class Games(LabSession):
    def __init__(self, display, db, refresh_hz=None):
        super().__init__(display, db, "P1", refresh_hz)
        self.keys = Keyboard(display.name)

    def log(self, position=1):
        return self.record().games[position - 1].log

    def typed(self, count):
        self.until(lambda record: len(record.games[0].log.events) >= count, f"{count} key events")
        return [(event.key, event.action) for event in self.log().events]

    def answer(self, screen, key="SPACE"):
        self.screen(screen)
        self.keys.tap(key, 30)

    def rules(self, position=1):
        record = self.record()
        settings, game = record.session.protocol.settings("platformer"), record.games[position - 1]
        return settings.level, settings.versions[game.game], settings.time_limit_s, game.log

    def ask(self, request):
        with open_store(self.db, write=True) as store:
            ask_session(store, self.record().session, request)

    def stands_still(self):
        ticks = self.log().ticks
        time.sleep(0.4)
        return self.log().ticks == ticks


@contextmanager
def first_game(display, folder, settings='play = ["OG"]', refresh_hz=None):
    protocol = folder / "own.toml"
    protocol.write_text(f'name = "own"\ntasks = ["platformer"]\n[platformer]\n{settings}\n', encoding="utf-8")
    words = "run", "--pilot", "--skip-intro", "--participant", "P1", "--protocol", protocol
    with Games(display, folder / "store.db", refresh_hz).start(*words) as lab:
        lab.next_event("screen", name="game")
        yield lab
