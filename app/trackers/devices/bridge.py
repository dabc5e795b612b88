"""The far end of a `BridgedDevice`: a process that talks to a maker's library.

It takes its settings and requests, and sends its messages, as lines of JSON. This file also runs on Tobii's
Python 3.10, so it may import only the standard library.
"""

import json
import os
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

POLL_S = 0.005


class BridgeError(Exception):
    """A fault whose text is for the experimenter, with its remedy."""


class Link:
    """The pipes to the session. Creating it takes stdin and stdout, and silences what libraries print."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), encoding="ascii")
        self._output = os.fdopen(os.dup(1), "w", encoding="ascii")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for number in 0, 1, 2:
            os.dup2(nowhere, number)
        self.settings: dict[str, Any] = json.loads(self._input.readline())
        self.is_open = True
        self._requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def request(self) -> dict[str, Any] | None:
        """The next request, or None after a short wait. `is_open` is false once the session has hung up."""
        with suppress(queue.Empty):
            request = self._requests.get(timeout=POLL_S)
            self.is_open = request is not None
            return request
        return None

    def send(self, **message: Any) -> None:
        with suppress(OSError):  # a session that was killed must not keep the device from closing
            print(json.dumps(message), file=self._output, flush=True)

    def send_samples(self, rows: Sequence[Sequence[float]], last_taken_s: float) -> None:
        """A row is the tracker's ms, then x, y and pupil of an unnamed, the left and the right eye.

        Positions are fractions of the screen from its top left, and NaN is missing. `last_taken_s` is the
        last row's time by `time.perf_counter`.
        """
        self.send(samples=rows, last_taken_s=last_taken_s)

    def _listen(self) -> None:
        with suppress(OSError, ValueError):
            for line in self._input:
                self._requests.put(json.loads(line))
        self._requests.put(None)


def serve(relay: Callable[[Link], None]) -> None:
    """Runs a bridge, and passes on whatever it raises."""
    link = Link()
    try:
        relay(link)
    except BridgeError as error:
        link.send(error=str(error))
    except Exception as error:
        link.send(failure=str(error).strip().rstrip(".").split("\n")[-1] or type(error).__name__)
