"""Public recordings that people labelled, ways to degrade them, and agreement with the labels."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.gaze.fixations import TUNING, detect_fixations
from experiment_protocols.equipment.geometry import Geometry
from tests.support.shared import public_data

LUND_SCREEN = Geometry(1024, 768, 38, 30, 67)
HOOGE_SCREEN = Geometry(1920, 1080, 50.9, 28.6, 65)
MAJORITY = 7  # of twelve coders


class Trial(NamedTuple):
    participant: str
    screen: Geometry
    time: np.ndarray
    point: np.ndarray  # x + iy; 0 where the eye is lost
    fixating: np.ndarray


class Agreement(NamedTuple):
    kappa: float
    f1: float
    count_ratio: float  # fixations found over fixations labelled


@functools.cache
def lund_trials(coder="mn"):
    """Seven trials of the Lund 2013 set, as the coder `mn` or `ra` labelled them."""
    paths = sorted(public_data("gaze-labelled").glob("*.csv.gz"))
    tables = {path.name: pd.read_csv(path) for path in paths}
    return [_trial(name[:4], LUND_SCREEN, rows, rows[f"label_{coder}"] == 1) for name, rows in tables.items()]


@functools.cache
def hooge_trials(group):
    """The `adults` or `infants` of Hooge and others (2018), as most of twelve coders labelled them."""
    recordings = pd.read_csv(public_data("gaze-coded") / f"{group}.csv.gz").groupby("recording")
    return [_trial(str(name), HOOGE_SCREEN, rows, rows.votes >= MAJORITY) for name, rows in recordings]


def _trial(participant, screen, rows, fixating):
    point = (rows.x_px + 1j * rows.y_px).fillna(0).to_numpy()
    return Trial(participant, screen, rows.time_ms.to_numpy(float), point, fixating.to_numpy())


def at_60_hz(trials):
    """The sample nearest each tick."""
    slow = []
    for trial in trials:
        ticks = np.arange(trial.time[0], trial.time[-1], 1000 / 60)
        nearest = np.searchsorted((trial.time[1:] + trial.time[:-1]) / 2, ticks)
        slow.append(Trial(*trial[:2], *(column[nearest] for column in trial[2:])))
    return slow


def counts(trials, tuning=TUNING):
    """The four cells of the samples' confusion matrix, then the fixations matched, labelled and found."""
    return sum(_counts(trial, tuning) for trial in trials)


def _counts(trial, tuning):
    found = detect_fixations(trial.time, trial.point.real, trial.point.imag, trial.screen, tuning)
    begun = np.searchsorted(found["onset_ms"], trial.time, "right")
    ended = np.searchsorted(found["offset_ms"], trial.time, "left")
    labelled = np.flatnonzero(np.diff(trial.fixating, prepend=False, append=False)).reshape(-1, 2)
    matched = free = 0
    for start, end in labelled:  # each takes the first fixation found that overlaps it and is still free
        if (first := max(ended[start], free)) < begun[end - 1]:
            matched, free = matched + 1, first + 1
    return np.r_[
        np.bincount(2 * trial.fixating + (begun > ended), minlength=4), matched, len(labelled), len(found)
    ]


def agreement(totals):
    """Cohen's kappa of the samples and F1 of the fixations, from `counts`."""
    shares = totals[:4].reshape(2, 2) / totals[:4].sum()
    expected = shares.sum(0) @ shares.sum(1)
    matched, labelled, found = totals[4:]
    return Agreement(
        (np.trace(shares) - expected) / (1 - expected), 2 * matched / (labelled + found), found / labelled
    )


def _episodes(trial, rng, count, lengths_ms):
    starts = rng.uniform(0, trial.time[-1], (count, 1))
    return ((trial.time >= starts) & (trial.time < starts + rng.uniform(*lengths_ms, (count, 1)))).any(0)


def _noisy(trial, rng, degrees):
    noise = rng.standard_normal(2 * len(trial.time)).view(complex) * degrees * trial.screen.px_per_degree
    return trial._replace(point=np.where(trial.point == 0, 0, trial.point + noise))


def _blinking(trial, rng):
    """The lid drags gaze down for 40 ms, hides the eye for 100, and lets go over 120."""
    point, fixating = trial.point.copy(), trial.fixating.copy()
    for start in rng.uniform(0, trial.time[-1], 4):
        closed = np.interp(trial.time - start, [0, 40, 140, 260], [0, 1, 1, 0])
        point = np.where(
            (closed == 1) | (point == 0), 0, point + 10j * trial.screen.px_per_degree * closed**2
        )
        fixating &= closed == 0
    return trial._replace(point=point, fixating=fixating)


DEGRADATIONS = {
    "noise of 0.05°": lambda trial, rng: _noisy(trial, rng, 0.05),
    "noise of 0.15°": lambda trial, rng: _noisy(trial, rng, 0.15),
    "noise of 0.3°": lambda trial, rng: _noisy(trial, rng, 0.3),
    "bursts of 0.3° noise": lambda trial, rng: _noisy(trial, rng, 0.3 * _episodes(trial, rng, 6, (50, 700))),
    "spikes of 1°": lambda trial, rng: _noisy(trial, rng, _episodes(trial, rng, 30, (2, 6))),
    "dropouts of 4-50 ms": lambda trial, rng: trial._replace(
        point=trial.point * ~_episodes(trial, rng, 20, (4, 50))
    ),
    "24 more blinks a minute": _blinking,
}


def degraded_trials(name, repeats=3):
    """The Lund trials with one of DEGRADATIONS, which are simulated."""
    rng = np.random.default_rng(1)
    return [DEGRADATIONS[name](trial, rng) for trial in lund_trials() * repeats]
