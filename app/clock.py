import time


class Clock:
    """The session's one monotonic clock, in milliseconds. Changes to the system's time do not move it."""

    def __init__(self, start_ms: float = 0.0) -> None:
        self._origin_s = time.perf_counter() - start_ms / 1000

    def now(self) -> float:
        return self.from_perf_counter(time.perf_counter())

    def from_perf_counter(self, seconds: float) -> float:
        return (seconds - self._origin_s) * 1000
