"""Prints the detector's agreement with a human coder: python -m tests.benchmarks.fixation_accuracy"""

import itertools

import numpy as np

from analysis.gaze.fixations import Tuning
from tests.support import labelled_gaze as lund

GRID = [
    Tuning(*values)
    for values in itertools.product((30, 40, 50, 70), (5, 10, 20), (0.2, 0.4, 0.6), (0.2, 0.3, 0.4, 0.5))
]


def cross_validated_kappas():
    """Scores each participant with the tuning that is best for the others, at both rates together."""
    trials = lund.labelled_trials()
    rates = [(trial, lund.at_60_hz(trial)) for trial in trials]
    counts = np.array([[[lund.confusion(one, tuning) for one in both] for both in rates] for tuning in GRID])
    participants = np.array([trial.participant for trial in trials])
    held_out = 0
    for participant in set(participants):
        own = participants == participant
        best = max(counts, key=lambda tuned: sum(map(lund.kappa, tuned[~own].sum(0))))
        held_out += best[own].sum(0)
    return tuple(map(lund.kappa, held_out))


def main():
    rows = {
        "One participant left out": cross_validated_kappas(),
        "Default constants": lund.pooled_kappas(lund.labelled_trials()),
        **{f"With {name}": lund.pooled_kappas(lund.spoiled_trials(name)) for name in lund.SPOILERS},
    }
    print("| Cohen's kappa | Native rate | 60 Hz |\n|---|---|---|")
    for name, (native, slow) in rows.items():
        print(f"| {name} | {native:.3f} | {slow:.3f} |")


if __name__ == "__main__":
    main()
