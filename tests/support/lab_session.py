"""A real `playlab` process in a real window, followed through its store as the console would."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from app.session.status import read_status
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.errors import PlaylabError
from participants_db.records import read_record
from participants_db.sessions import find_session
from participants_db.store import open_store
from tests.support.display import wait_for

PAST_THE_DOUBLE_CLICK_S = 0.45
PAST_AN_EARLY_PRESS_S = 0.21


def ordinary_user(folder):
    """The words that run a command without root's rights, with `folder` as its home."""
    for path in (folder, *folder.glob("*.db*"), *folder.glob("*.db-*/*")):
        with suppress(FileNotFoundError):
            path.chmod(0o777)
    home = ["env", f"HOME={folder}"]
    if os.geteuid():
        return home
    # It keeps only the right to read, since the interpreter may lie in root's own folder.
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    for parent in folder.parents:
        if parent.name.startswith(("pytest-", "popen-")):
            parent.chmod(0o755)
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *reading, *home]


class LabSession:
    """`with LabSession(display, db, "P1").start("run", ...) as lab:`; leaving the block kills the process."""

    def __init__(self, display, db, code, refresh_hz=None, **popen):
        self.display, self.db, self.code, self._popen = display, db, code, popen
        self.process = None
        self._module = ["tests.support.vsync", str(refresh_hz)] if refresh_hz else ["app"]
        self.origin = (0, 0)  # of the window, on the screen
        self._seen_ms = -1.0

    def start(self, *words):
        if (record := self.record()) and record.events:
            self._seen_ms = max(event.time_ms for event in record.events)
        self.process = subprocess.Popen(
            [
                *ordinary_user(self.db.parent),
                sys.executable,
                "-m",
                *self._module,
                *map(str, words),
                "--db",
                str(self.db),
            ],
            **{"env": self.display.env, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            | self._popen,
        )
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def output(self):
        """What the process printed, once it has ended well."""
        printed = self.process.communicate(timeout=90)[0]
        assert self.process.returncode == 0, printed
        return printed

    def record(self):
        with suppress(PlaylabError), open_store(self.db) as store:
            return read_record(store, find_session(store, self.code))
        return None

    def until(self, condition, what):
        """The first true value of `condition(record)`."""

        def check():
            ended = self.process.poll() is not None
            value = (record := self.record()) and condition(record)
            assert value or not ended, f"ended before {what}: {self.process.stdout.read()}"
            return value

        return wait_for(check, what)

    def next_event(self, kind, **data):
        def fresh(record):
            found = (
                e for e in record.named(kind) if e.time_ms > self._seen_ms and data.items() <= e.data.items()
            )
            return next(found, None)

        event = self.until(fresh, f"{kind} {data}")
        self._seen_ms = event.time_ms
        return event

    def screen(self, name):
        """Waits for the next screen of this name, and returns its buttons."""
        event = self.next_event("screen", name=name)
        time.sleep(PAST_THE_DOUBLE_CLICK_S)
        return {value: Box(*box) for value, box in event.data.get("buttons", {}).items()}

    def press(self, name, button="next"):
        self._click(self.screen(name)[button])

    def choose(self, trial, label, shown=False):
        """Clicks a move, once the trial shows unless it is known to, and waits for the feedback."""
        if not shown:
            self.next_event("trial_onset", trial=trial)
        time.sleep(PAST_AN_EARLY_PRESS_S)
        self._click(self.aois()[f"move_{label}"])
        self.next_event("feedback", trial=trial)

    def aois(self):
        return self.record().aois["dilemma"][1]

    def decide(self, name, button):
        """As the experimenter at the participant's computer."""
        assert self.screen(name) == {}
        self.display.key("ctrl+e")
        self.press(name, button)

    def status(self):
        with open_store(self.db) as store:
            return read_status(store, find_session(store, self.code))

    def take_part(self, until=lambda record: False, looking=lambda event: None):
        """Answers whatever is shown, until the condition holds or the session ends."""
        while self.process.poll() is None and not ((record := self.record()) and until(record)):
            events = record.events if record else []
            shown = [event for event in events if event.name in ("screen", "trial_onset")]
            if shown and shown[-1].time_ms > self._seen_ms:
                self._seen_ms = shown[-1].time_ms
                time.sleep(PAST_THE_DOUBLE_CLICK_S if shown[-1].name == "screen" else PAST_AN_EARLY_PRESS_S)
                looking(shown[-1])
                self._answer(record, shown[-1])
            time.sleep(0.02)

    def _answer(self, record, event):
        block = next((block for block in record.session.blocks if block.name == event.block), None)
        if event.name == "trial_onset":
            self._respond(record.of(block), event.data["trial"])
            return
        name, buttons = (
            event.data["name"],
            {key: Box(*box) for key, box in event.data.get("buttons", {}).items()},
        )
        if name == "comprehension" and "next" not in buttons:
            began_ms, asked = record.named("sitting")[-1].time_ms, record.of(block).named("comprehension")
            right = sum(each.data["correct"] for each in asked if each.time_ms > began_ms)
            self._click(buttons[block.new_checks()[right][1].answer])
        elif name.startswith("item_"):
            options = [box for key, box in buttons.items() if not key.startswith("_")]
            for box in options[:: max(1, len(options) // 3)]:
                self._click(box)
            if not options:
                self.display.type("23")
            self._click(buttons["_next"])
        elif buttons:
            self._click(buttons.get("agree") or buttons["next"])
        elif name == "game_ready":
            self.display.key("space")

    def _respond(self, record, trial):
        if record.block.task == "svo":
            self._click(record.aois[1][f"option_{trial}"])
        elif record.block.settings.answer_by == "key":
            self.display.key(record.block.settings.keys[trial % 2].capitalize())
        else:
            self._click(record.aois[min(record.aois)][f"move_{1 + trial % 2}"])

    def _click(self, box):
        self.display.click(box.centre[0] + self.origin[0], box.centre[1] + self.origin[1])
