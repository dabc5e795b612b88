"""What was looked at in each trial. An AOI is known by its place in the caller's list of AOIs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.gaze.tracking import HIDING_LOSS_MS, SHORTEST_FIXATION_MS, Floats, tracked_time_ms
from experiment_protocols.equipment.geometry import Box

NO_AOI = -1
LOOK = np.dtype([("onset_ms", "<f8"), ("offset_ms", "<f8"), ("aoi", "<i8")])
Looks = NDArray[np.void]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class AoiMeasures:
    """One row a trial. In a trial without valid gaze, counts and times are NaN and looks are NO_AOI."""

    fixations: Floats  # trial, AOI
    dwell_ms: Floats  # trial, AOI
    transitions: Floats  # trial, from AOI, to AOI
    valid_share: Floats
    order: Indices  # a row for each look, in order: its trial, and its AOI or NO_AOI
    spans_ms: Floats  # for the same rows: its onset and offset, cut to its trial

    def first_and_last(self, among: int | None = None) -> tuple[Indices, Indices]:
        """Each trial's first and last look at any AOI, or at one of the first `among`."""
        trial, aoi = self.order.T
        counts = (aoi != NO_AOI) & (aoi < (among or self.fixations.shape[1])) & (self.valid_share[trial] > 0)
        trial, aoi = trial[counts], aoi[counts]
        first_look, last_look = np.full((2, len(self.valid_share)), NO_AOI)
        looked, first, count = np.unique(trial, return_index=True, return_counts=True)
        first_look[looked], last_look[looked] = aoi[first], aoi[first + count - 1]
        return first_look, last_look


def aoi_at(x_px: ArrayLike, y_px: ArrayLike, aois: Mapping[str, Box]) -> Indices:
    """The AOI that holds each point, or NO_AOI. Where AOIs overlap, the earlier one wins."""
    x, y = np.asarray(x_px), np.asarray(y_px)
    found = np.full(x.shape, NO_AOI)
    for index, box in reversed(list(enumerate(aois.values()))):
        found[(box.left <= x) & (x < box.right) & (box.top <= y) & (y < box.bottom)] = index
    return found


def looks_of(fixations: NDArray[np.void], aois: Mapping[str, Box]) -> Looks:
    """Each fixation as a look at the AOI that holds its mean position."""
    looks = np.empty(len(fixations), LOOK)
    looks["onset_ms"], looks["offset_ms"] = fixations["onset_ms"], fixations["offset_ms"]
    looks["aoi"] = aoi_at(fixations["x_px"], fixations["y_px"], aois)
    return looks


def measure_looks(
    looks: Looks,
    aoi_count: int,
    windows: ArrayLike,
    tracked: Floats | None,
    aoi_of: Callable[[Indices, Indices], Indices] | None = None,
) -> AoiMeasures:
    """Measures of looks that follow one another in time, for each window (onset_ms, choice_ms).

    `tracked` comes from `tracked_spans`, or is None for a source that cannot lose track. A look that
    crosses a window's edge is cut there, and counts if what remains is as long as a fixation. Where
    the AOIs move between trials, `aoi_of` gives them for pairs of a window and a look.
    """
    start, end = np.asarray(windows, np.float64).reshape(-1, 2).T
    trial, look = _overlaps(looks, start, end)
    onset = np.maximum(looks["onset_ms"][look], start[trial])
    offset = np.minimum(looks["offset_ms"][look], end[trial])
    whole = (onset == looks["onset_ms"][look]) & (offset == looks["offset_ms"][look])
    counts = whole | (offset - onset >= SHORTEST_FIXATION_MS)
    trial, look, onset, offset = trial[counts], look[counts], onset[counts], offset[counts]
    aoi = aoi_of(trial, look) if aoi_of else looks["aoi"][look]

    seen_between, valid_share = np.ones(len(trial[1:]), bool), np.ones(len(start))
    if tracked is not None:
        lost_ms = onset[1:] - offset[:-1] - tracked_time_ms(tracked, offset[:-1], onset[1:])
        seen_between = lost_ms < HIDING_LOSS_MS
        valid_share = np.zeros(len(start))
        np.divide(tracked_time_ms(tracked, start, end), end - start, out=valid_share, where=end > start)
    return _tally(
        _Visits(trial, aoi, np.column_stack([onset, offset]), seen_between), aoi_count, valid_share.round(9)
    )


def measure_sequences(sequences: Sequence[Sequence[int]], aoi_count: int) -> AoiMeasures:
    """Measures of each trial's AOIs in the order looked at, without times, as a cognitive model gives."""
    trial = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
    aoi = np.array([aoi for sequence in sequences for aoi in sequence], np.int64)
    visits = _Visits(trial, aoi, np.full((len(aoi), 2), np.nan), np.ones(len(aoi[1:]), bool))
    measures = _tally(visits, aoi_count, np.ones(len(sequences)))
    measures.dwell_ms.fill(np.nan)
    return measures


@dataclass(frozen=True)
class _Visits:
    """The looks that count, by trial and then by time."""

    trial: Indices
    aoi: Indices
    spans_ms: Floats
    seen_between: NDArray[np.bool_]  # for each neighbouring pair: no look can hide between the two


def _overlaps(looks: Looks, start: Floats, end: Floats) -> tuple[Indices, Indices]:
    """Every pair of a window and a look that share some time."""
    first = np.searchsorted(looks["offset_ms"], start, "right")
    count = (np.searchsorted(looks["onset_ms"], end, "left") - first).clip(0) * (end > start)
    trial = np.repeat(np.arange(len(start)), count)
    return trial, np.arange(len(trial)) + (first - np.cumsum(count) + count)[trial]


def _tally(visits: _Visits, aoi_count: int, valid_share: Floats) -> AoiMeasures:
    trials = len(valid_share)
    inside = visits.aoi != NO_AOI
    trial, aoi = visits.trial[inside], visits.aoi[inside]
    fixations, dwell_ms = np.zeros((2, trials, aoi_count))
    np.add.at(fixations, (trial, aoi), 1)
    np.add.at(dwell_ms, (trial, aoi), np.diff(visits.spans_ms[inside])[:, 0])

    moves = (np.diff(visits.trial) == 0) & (np.diff(visits.aoi) != 0)
    direct = np.flatnonzero(moves & inside[:-1] & inside[1:] & visits.seen_between)
    transitions = np.zeros((trials, aoi_count, aoi_count))
    np.add.at(transitions, (visits.trial[direct], visits.aoi[direct], visits.aoi[direct + 1]), 1)

    missing = valid_share == 0
    fixations[missing] = dwell_ms[missing] = transitions[missing] = np.nan
    order = np.column_stack([visits.trial, visits.aoi])
    return AoiMeasures(fixations, dwell_ms, transitions, valid_share, order, visits.spans_ms)
