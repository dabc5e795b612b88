"""Trial markers for EEG and other recorders, through a serial trigger box."""

import queue
import threading
import time

from app.clock import Clock
from app.trackers.tracker import Sink
from app.trackers.trigger_protocols import PULSE_MS, open_box
from experiment_protocols.errors import PlaylabError

CODES = {"onset": 1, "choice": 2, "feedback": 3, "fixation": 4, "start": 5, "end": 6}
REST_S = 0.004  # so that a recorder sees 0 between two codes
STALE_MS = 100  # a marker this late would mislead more than a missing one


def check_trigger_box(port: str) -> None:
    """Raises PlaylabError with the cause if the box that a station's `trigger_port` names cannot be used."""
    open_box(port).line.close()


class TriggerBox:
    """Writes on its own thread, and records when each code went out or why it did not."""

    CODES = CODES

    def __init__(self, port: str, clock: Clock, sink: Sink) -> None:
        self.alarm: str | None = None
        self._port, self._clock, self._sink = port, clock, sink
        self._markers: queue.SimpleQueue[tuple[str, int, float] | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="triggers", daemon=True)
        self._thread.start()

    def mark(self, name: str, trial: int, time_ms: float) -> None:
        """Sends the code for `name`, which happened at `time_ms`. A name not in CODES is stored as missed."""
        if name in CODES:
            self._markers.put((name, trial, time_ms))
        else:
            self._miss(name, trial, time_ms, f"It has no code. These have one: {', '.join(CODES)}.")

    def close(self) -> None:
        self._markers.put(None)
        self._closing.set()
        self._thread.join(2)

    def _run(self) -> None:
        while True:
            try:
                self._serve()
                return
            except PlaylabError as error:
                self.alarm = str(error)
            except OSError:
                self.alarm = f"The trigger box on {self._port} stopped answering. Check its cable."
            closing = self._closing.wait(0.25)
            while not self._markers.empty():
                if marker := self._markers.get():
                    self._miss(*marker, cause=self.alarm)
            if closing:
                return

    def _serve(self) -> None:
        box = open_box(self._port)
        with box.line:
            self.alarm = None
            while marker := self._markers.get():
                name, trial, time_ms = marker
                if self._clock.now() - time_ms > STALE_MS:
                    self._miss(*marker, cause="It would have come too late.")
                    continue
                try:
                    box.start_pulse(CODES[name])
                except OSError as error:
                    self._miss(*marker, cause=str(error))
                    raise
                self._sink.event(self._clock.now(), "trigger", marker=name, trial=trial, code=CODES[name])
                time.sleep(PULSE_MS / 1000)
                box.end_pulse()
                time.sleep(REST_S)

    def _miss(self, name: str, trial: int, time_ms: float, cause: str) -> None:
        self._sink.event(time_ms, "trigger_missed", marker=name, trial=trial, cause=cause)
