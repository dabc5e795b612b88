"""Starts `playlab` commands that outlive the console.

The console runs at low priority, which a child would inherit and could not shed. So this module also
runs as a small process of its own, started while the priority is still normal, and that starts the rest.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self, cast

from experiment_protocols.errors import PlaylabError

_PYTHON = (sys.executable, "-P", "-m")  # -P: the folder that we were started in may have its own `app`
_ERROR_MARK = "playlab: "
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}


@dataclass
class Child:
    """A command and its two files of output, which need no console to read them."""

    log: Path
    exit_code: int | None = None
    process: subprocess.Popen | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def output(self) -> str:
        return self._text(".out")

    @property
    def error(self) -> str | None:
        errors = self._text(".err")
        if mark := f"\n{errors}".partition(f"\n{_ERROR_MARK}")[2]:
            return mark.strip()
        if not self.exit_code:
            return None
        detail = errors.strip().splitlines()[-1] if "Traceback" in errors else f"code {self.exit_code}"
        return f"Playlab ended unexpectedly ({detail})."

    def run(self, words: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        """Waits for the command, which gets the caller's priority."""
        with self.log.with_suffix(".out").open("wb") as out, self.log.with_suffix(".err").open("wb") as err:
            self.process = subprocess.Popen(
                [*_PYTHON, "app", *words],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=os.environ | {"PYTHONIOENCODING": "utf-8", **(variables or {})},
                **_DETACHED,
            )
            self.exit_code = self.process.wait()
        self.ended.set()

    def _text(self, suffix: str) -> str:
        try:
            return self.log.with_suffix(suffix).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""


class Launcher:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [*_PYTHON, __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **_DETACHED,
        )
        self._orders = cast(IO[str], self._process.stdin)
        self._children: dict[str, Child] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._collect, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._orders.close()
        self._process.wait()

    def start(self, words: Sequence[str], log: Path) -> Child:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.with_suffix(".err").unlink(missing_ok=True)
        with self._lock:
            child = self._children[str(log)] = Child(log)
            try:
                print(json.dumps([str(log), words]), file=self._orders, flush=True)
            except OSError:
                raise PlaylabError("The console can no longer start programs. Start it again.") from None
        return child

    def _collect(self) -> None:
        with cast(IO[str], self._process.stdout) as reports:
            for log, exit_code in map(json.loads, reports):
                child = self._children.pop(log)
                child.exit_code = exit_code
                child.ended.set()
        for child in list(self._children.values()):
            child.ended.set()


def _take_orders() -> None:
    """Ends when the console does, however that ends."""
    one_at_a_time = threading.Lock()

    def run(log: str, words: list[str]) -> None:
        child = Child(Path(log), exit_code=1)
        try:
            child.run(words)
        finally:
            with one_at_a_time:
                print(json.dumps([log, child.exit_code]), flush=True)

    for line in sys.stdin:
        threading.Thread(target=run, args=json.loads(line), daemon=True).start()


if __name__ == "__main__":
    _take_orders()
