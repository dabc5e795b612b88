"""Finds a tracker's clock stopping, jumping or running at the wrong speed, and keeps its samples on time.

Ticks that are out of step are either true, after dropped samples, or false. The samples wait a moment until
their arrival shows which. False ticks are replaced by counting on at the usual period. If the faults go on,
the clock is given up for this connection.
"""

import math
from collections import deque

import numpy as np

from app.trackers.timing.counted import LOSS_LATENESS, CountedTimeline, UncountedTimeline
from app.trackers.timing.reading import Floats, Reading
from app.trackers.timing.timeline import WARM_UP_MS, Batch, Timeline, usual_period

HOLD_MS = 200.0
HISTORY = 256  # samples whose ticks give the usual period
FAULTS_IN_A_ROW = 3
PERIODS_MS = (0.1, 250.0)  # the shortest and the longest that an eye tracker has
SMALLEST_JUMP_MS = 8.0
CERTAIN_JUMP_MS = 250.0
SHORTEST_STOP_MS = 25.0
WRONG_SPEED = 0.02
UNSOUND = "runs at the wrong speed"


class CheckedTimeline:
    """A timeline whose ticks are checked first. `take` reports each fault in its batch."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._replacement: CheckedTimeline | UncountedTimeline | None = None
        self._held: list[Reading] = []
        self._ticks = np.zeros(0)  # the last that were passed on
        self._period = math.nan  # in ticks
        self._shift = 0.0  # what the jumps so far add to a tick
        self._number = math.nan  # the last sample's, as the tracker gave it
        self._count = 0.0  # the same without its jumps
        self._arrived_ms = -math.inf
        self._ages: deque[float] = deque(maxlen=200)  # the least of each batch
        self._speed = SpeedCheck()
        self._faults_in_a_row = 0
        self._has_failed = False

    def add(self, reading: Reading) -> None:
        if self._has_failed:  # a sample's age is worked out from the same clock
            reading = reading._replace(age_ms=min(self._ages, default=0))
        if self._replacement is None:
            self._held.append(reading)
        elif isinstance(self._replacement, CheckedTimeline) and reading.numbers is not None:
            self._replacement.add(reading._replace(ticks=reading.numbers, numbers=None))
        else:
            self._replacement.add(reading)

    def take(self, now_ms: float) -> Batch:
        fault = self._check(now_ms) if self._held else None
        if self._replacement is None:
            return self._timeline.take(now_ms)._replace(clock_fault=fault)
        batch = self._replacement.take(now_ms)
        return batch._replace(clock_fault=fault or batch.clock_fault)

    def _check(self, now_ms: float) -> str | None:
        """Passes the held readings on unless they have to wait, and names their fault."""
        ticks = np.concatenate([reading.ticks for reading in self._held]) + self._shift
        arrivals = np.concatenate([np.full(len(reading.ticks), reading.arrived_ms) for reading in self._held])
        if not len(self._ticks):
            if now_ms - arrivals[0] < WARM_UP_MS or (len(ticks) < 2 and now_ms < math.inf):
                return None
            return self._start(ticks, arrivals)
        if self._speed.is_wrong:
            return self._give_up(UNSOUND)
        counted = self._ticks[-1] + self._period * np.arange(1, len(ticks) + 1)
        in_step = np.abs(ticks - counted) <= max(self._timeline.jitter_ticks, 0.5)
        if not in_step.all() and now_ms - arrivals[in_step.argmin()] < HOLD_MS:
            return None
        fault = None if in_step.all() else self._fault(ticks, counted, arrivals)
        self._faults_in_a_row = self._faults_in_a_row + 1 if fault else 0
        if fault is None:
            self._pass_on(ticks)
        elif self._faults_in_a_row >= FAULTS_IN_A_ROW:
            return self._give_up(fault)
        else:
            self._repair(ticks, self._with_loss(counted, arrivals))
        return fault

    def _start(self, ticks: Floats, arrivals: Floats) -> str | None:
        """Checks the first readings, for which there is no offset or period to go by."""
        self._period, tick_ms = usual_period(ticks), self._timeline.tick_ms
        if len(ticks) > 1 and not PERIODS_MS[0] <= self._period * tick_ms <= PERIODS_MS[1]:
            return self._give_up(UNSOUND if self._period > 0 else "stopped")
        steps = np.diff(ticks)
        fault = self._impossible(ticks, steps)
        if (excess_ms := (steps * tick_ms - np.diff(arrivals)).max(initial=0)) > CERTAIN_JUMP_MS:
            fault = fault or _jumped(excess_ms)
        if fault:
            self._repair(ticks, self._period * np.arange(len(ticks), dtype=float))
        else:
            self._pass_on(ticks)
        return fault

    def _fault(self, ticks: Floats, counted: Floats, arrivals: Floats) -> str | None:
        steps = np.diff(ticks, prepend=self._ticks[-1])
        if fault := self._impossible(ticks, steps):
            return fault
        late_ms, counted_late_ms = self._lateness(ticks, arrivals), self._lateness(counted, arrivals)
        margin_ms = max(SMALLEST_JUMP_MS, 2 * self._in_bursts(ticks) * self._period * self._timeline.tick_ms)
        # No sample can arrive before it is taken, but any can be held up, so lateness needs more proof.
        ahead = late_ms < -CERTAIN_JUMP_MS or -late_ms > max(margin_ms, 3 * abs(counted_late_ms))
        short_step = steps.min() < self._period - self._timeline.jitter_ticks
        behind = late_ms > max(margin_ms, 0 if short_step else HOLD_MS / 4, 4 * abs(counted_late_ms))
        return _jumped(-late_ms) if ahead or behind else None

    def _impossible(self, ticks: Floats, steps: Floats) -> str | None:
        """What no sound clock does, however the samples arrive."""
        if not np.isfinite(ticks).all():
            return "gave no time"
        moves = np.flatnonzero(np.concatenate([[True], steps != 0, [True]]))
        repeats = np.diff(moves).max() - 1
        if repeats > 1 and repeats * self._period * self._timeline.tick_ms > SHORTEST_STOP_MS:
            return "stopped"
        if (steps <= -self._timeline.jitter_ticks).any():
            return _jumped(steps[np.abs(steps - self._period).argmax()] * self._timeline.tick_ms)
        return None

    def _lateness(self, ticks: Floats, arrivals: Floats) -> float:
        """How much later than usual the newest samples arrived, if these are their ticks."""
        taken = self._timeline.time_of(ticks[-1]) + (ticks - ticks[-1]) * self._timeline.tick_ms
        late = arrivals - min(self._ages, default=0) - taken
        return float(late[arrivals >= arrivals[-1] - HOLD_MS / 2].min())

    def _in_bursts(self, ticks: Floats) -> bool:
        """If so, even the newest sample of a reading can be a whole period old."""
        return len(self._held) < len(ticks) / 2

    def _with_loss(self, counted: Floats, arrivals: Floats) -> Floats:
        """If the stream stays late, samples were lost too: at its longest silence."""
        late = self._lateness(counted, arrivals) / self._timeline.tick_ms
        in_bursts = self._in_bursts(counted)
        if late < max((LOSS_LATENESS + in_bursts) * self._period, SMALLEST_JUMP_MS / self._timeline.tick_ms):
            return counted
        after_silence = np.arange(len(counted)) >= np.diff(arrivals, prepend=self._arrived_ms).argmax()
        return counted + after_silence * self._period * int(late / self._period + 1 - LOSS_LATENESS)

    def _repair(self, ticks: Floats, repaired: Floats) -> None:
        if np.isfinite(ticks[-1]):
            self._shift += repaired[-1] - ticks[-1]
        self._has_failed = True
        self._held = [reading._replace(age_ms=min(self._ages, default=0)) for reading in self._held]
        self._pass_on(repaired)

    def _give_up(self, fault: str) -> str:
        held, self._held, self._has_failed = self._held, [], True
        period_ms = self._period * self._timeline.tick_ms if len(self._ticks) else 1000 / 60
        if all(reading.numbers is not None for reading in held):
            self._replacement = CheckedTimeline(CountedTimeline(period_ms))
        else:
            self._replacement = UncountedTimeline(period_ms)
        for reading in held:
            self.add(reading)
        return f"{fault}, and is no longer used"

    def _pass_on(self, ticks: Floats) -> None:
        held, self._held, numbers = self._held, [], None
        if held[0].numbers is not None:
            given = np.concatenate([reading.numbers for reading in held if reading.numbers is not None])
            numbers = self._without_jumps(given, ticks)
        start = 0
        for reading in held:
            part = slice(start, start := start + len(reading.ticks))
            reading = reading._replace(ticks=ticks[part], numbers=None if numbers is None else numbers[part])
            self._timeline.add(reading)
            self._speed.add(reading.ticks[-1], reading.arrived_ms, self._timeline.tick_ms, self._period)
        self._timeline.fit()
        self._ages.append(min(reading.age_ms for reading in held))
        self._ticks, self._arrived_ms = np.append(self._ticks, ticks)[-HISTORY:], held[-1].arrived_ms
        self._period = usual_period(self._ticks) or self._period

    def _without_jumps(self, numbers: Floats, ticks: Floats) -> Floats:
        """A count that skips more samples than there was time for is corrupt, and shows no drop."""
        skips = np.diff(numbers, prepend=self._number)
        periods = np.diff(ticks, prepend=self._ticks[-1] if len(self._ticks) else np.nan) / self._period
        possible = (skips >= 1) & (skips <= periods * 1.02 + 0.75)
        counts = self._count + np.cumsum(np.where(possible, skips, 1))
        self._number, self._count = numbers[-1], counts[-1]
        return counts


class SpeedCheck:
    """Notices a clock against which the samples arrive earlier, or later, second after second."""

    def __init__(self) -> None:
        self.is_wrong = False
        self._least_delayed: deque[tuple[float, float]] = deque(maxlen=4)  # a tick and its arrival, a second
        self._second_ends_ms = -math.inf
        self._sound_period = math.nan

    def add(self, tick: float, arrived_ms: float, tick_ms: float, period: float) -> None:
        points = self._least_delayed
        if arrived_ms < self._second_ends_ms:
            points[-1] = min(points[-1], (tick, arrived_ms), key=lambda point: point[1] - point[0] * tick_ms)
            return
        if len(points) == points.maxlen:
            ticks, arrivals = np.array(points).T
            growth = np.diff(arrivals - ticks * tick_ms) / 1000
            if growth.min() < WRONG_SPEED and growth.max() > -WRONG_SPEED:
                if np.abs(growth).max() < WRONG_SPEED / 2:
                    self._sound_period = period
            # While samples are spaced as they were on a sound clock, it is the line that is slow.
            elif not abs(period / self._sound_period - 1) < WRONG_SPEED / 2:
                self.is_wrong = True
        points.append((tick, arrived_ms))
        self._second_ends_ms = arrived_ms + 1000


def _jumped(by_ms: float) -> str:
    return f"jumped {'ahead' if by_ms > 0 else 'back'} by {abs(by_ms) / 1000:,.3f} s"
