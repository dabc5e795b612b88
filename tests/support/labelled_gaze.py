"""The Lund 2013 trials that people labelled, ways to spoil them, and agreement with the labels."""

import functools
from typing import NamedTuple

import numpy as np

from analysis.gaze.fixations import TUNING, detect_fixations
from experiment_protocols.equipment.geometry import Geometry
from tests.support.shared import public_data

SCREEN = Geometry(1024, 768, 38, 30, 67)


class Trial(NamedTuple):
    participant: str
    time: np.ndarray
    point: np.ndarray  # x + iy; 0 where the eye is lost
    fixating: np.ndarray  # by coder MN


@functools.cache
def labelled_trials():
    trials = []
    for path in sorted(public_data("gaze-labelled").glob("*.csv.gz")):
        time, x, y, label, _ = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
        trials.append(Trial(path.name.split("_")[0], time, x + 1j * y, label == 1))
    return trials


def at_60_hz(trial):
    """The sample nearest each tick."""
    ticks = np.arange(trial.time[0], trial.time[-1], 1000 / 60)
    nearest = np.searchsorted((trial.time[1:] + trial.time[:-1]) / 2, ticks)
    return Trial(trial.participant, *(column[nearest] for column in trial[1:]))


def confusion(trial, tuning=TUNING):
    """Samples counted by the coder's verdict (rows) and the detector's (columns)."""
    found = detect_fixations(trial.time, trial.point.real, trial.point.imag, SCREEN, tuning)
    begun = np.searchsorted(found["onset_ms"], trial.time, "right")
    inside = begun > np.searchsorted(found["offset_ms"], trial.time, "left")
    return np.bincount(2 * trial.fixating + inside, minlength=4).reshape(2, 2)


def kappa(counts):
    shares = counts / counts.sum()
    chance = shares.sum(0) @ shares.sum(1)
    return (np.trace(shares) - chance) / (1 - chance)


def pooled_kappas(trials):
    """At the native rate and at 60 Hz."""
    return tuple(kappa(sum(map(confusion, group))) for group in (trials, map(at_60_hz, trials)))


def _episodes(trial, rng, count, lengths_ms):
    starts = rng.uniform(0, trial.time[-1], (count, 1))
    return ((trial.time >= starts) & (trial.time < starts + rng.uniform(*lengths_ms, (count, 1)))).any(0)


def _noisy(trial, rng, degrees):
    noise = rng.standard_normal(2 * len(trial.time)).view(complex) * degrees * SCREEN.px_per_degree
    return trial._replace(point=np.where(trial.point == 0, 0, trial.point + noise))


def _blinking(trial, rng):
    """The lid drags gaze down for 40 ms, hides the eye for 100, and lets go over 120."""
    point, fixating = trial.point.copy(), trial.fixating.copy()
    for start in rng.uniform(0, trial.time[-1], 4):
        closed = np.interp(trial.time - start, [0, 40, 140, 260], [0, 1, 1, 0])
        point = np.where((closed == 1) | (point == 0), 0, point + 10j * SCREEN.px_per_degree * closed**2)
        fixating &= closed == 0
    return trial._replace(point=point, fixating=fixating)


SPOILERS = {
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


def spoiled_trials(name, repeats=3):
    rng = np.random.default_rng(1)
    return [SPOILERS[name](trial, rng) for trial in labelled_trials() * repeats]
