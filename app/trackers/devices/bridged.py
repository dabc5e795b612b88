"""Devices whose maker's library runs in a process of its own. `bridge` is the other end."""

import json
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil

from app.trackers.device import READ_WAIT_S, Description, Device, put_gaze
from app.trackers.timing.reading import Reading
from experiment_protocols.equipment.gaze import EYES, blank_samples
from experiment_protocols.errors import PlaylabError

START_S = 60
IMPORT_ROOT = Path(__file__).resolve().parents[3]


class BridgedDevice(Device):
    """A subclass names the bridge's module and gives its settings."""

    python = sys.executable
    module: str
    bridge_settings: dict[str, Any]
    _process: subprocess.Popen[bytes] | None = None

    def open(self) -> None:
        self._messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._error: PlaylabError | None = None
        # Apart from the terminal, so that after Ctrl+C it still closes the device and fetches its file.
        self._process = subprocess.Popen(
            [self.python, "-m", self.module],
            cwd=IMPORT_ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._listener = threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True)
        self._listener.start()
        self._send(self.bridge_settings)
        try:
            self._take(self._messages.get(timeout=START_S))
        except queue.Empty:
            self._take({"failure": f"it did not start within {START_S} s"})
        if self._error:
            raise self._error

    def read(self) -> Reading | None:
        if self._error:
            raise self._error
        batches: list[dict[str, Any]] = []
        with suppress(queue.Empty):
            while "samples" in (message := self._messages.get(timeout=0 if batches else READ_WAIT_S)):
                batches.append(message)
            self._take(message)
        if not batches:
            return None
        ticks, *gaze = np.array([row for batch in batches for row in batch["samples"]], float).T
        samples, width, height = blank_samples(len(ticks)), self.geometry.width_px, self.geometry.height_px
        samples["tracker_ms"] = ticks
        for eye, (x, y, pupil) in zip((None, *EYES), np.reshape(gaze, (3, 3, -1)), strict=True):
            put_gaze(samples, eye, x * width, y * height, pupil)
        arrived_s, taken_s = batches[-1]["arrived_s"], batches[-1]["last_taken_s"]
        age_ms = (arrived_s - taken_s) * 1000 if taken_s < arrived_s else 0
        return Reading(samples, ticks, self.clock.from_perf_counter(arrived_s), age_ms=age_ms)

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None or process.stdin is None:
            return
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            # A set-up screen waits for the experimenter, however long that takes.
            process.wait(0 if self.is_setting_up else self.close_wait_s)
        if process.poll() is None:
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
        self._listener.join(1)
        self.is_setting_up = False
        while not self._messages.empty():
            self._take(self._messages.get())

    def _take(self, message: dict[str, Any]) -> None:
        if "description" in message:
            self.description = Description(**message["description"])
        if "event" in message:
            self.events.append((message["event"], message["data"]))
            self.is_setting_up &= message["event"] != "tracker_set_up"
        if "error" in message:
            self._error = PlaylabError(message["error"])
        if "failure" in message:
            cause = message["failure"]
            self._error = PlaylabError(
                f"The tracker {self.spec} cannot be read: {cause}. {self.silence_advice}"
            )

    def _send(self, request: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # a bridge that has ended says why in its messages
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def _listen(self, output: IO[bytes]) -> None:
        messages = self._messages
        with output:
            for line in output:
                with suppress(ValueError):  # what Python printed before the bridge began
                    messages.put({**json.loads(line), "arrived_s": time.perf_counter()})
        messages.put({"failure": "its process stopped"})
