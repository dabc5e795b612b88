"""Prints the detector's agreement with human coders: python -m tests.benchmarks.fixation_accuracy

Refitting the constants for the cross-validation takes about five minutes.
"""

import numpy as np
from scipy import optimize

from analysis.gaze.velocity import Tuning
from tests.support import labelled_gaze as labelled

FOLDS = 3
BOUNDS = {
    "short_window_ms": (4, 20),
    "long_window_ms": (15, 70),
    "long_weight": (0, 0.8),
    "noise_window_ms": (50, 250),
    "noise_lag_ms": (4, 30),
    "noise_margin": (1, 8),
    "half_score_deg_per_s": (25, 100),
    "settling_ms": (3, 20),
    "next_step_weight": (0.1, 0.7),
    "threshold": (0.25, 0.6),
}


def _tuning(values):
    return Tuning(**dict(zip(BOUNDS, values, strict=True)))


def fitted(sets):
    """The tuning with the highest sum of kappa and F1 over the sets. The search does not see the defaults."""

    def loss(values):
        return -sum(sum(labelled.agreement(labelled.counts(trials, _tuning(values)))[:2]) for trials in sets)

    search = optimize.differential_evolution(
        loss, [*BOUNDS.values()], maxiter=40, popsize=4, tol=0, seed=0, polish=False
    )
    return _tuning(search.x)


def cross_validated(sets):
    """Each set's counts, with every participant scored by constants that were fitted to others."""

    def part(trials, fold, held_out):
        people = sorted({trial.participant for trial in trials})[fold::FOLDS]
        return [trial for trial in trials if (trial.participant in people) == held_out]

    totals = 0
    for fold in range(FOLDS):
        tuning = fitted([part(trials, fold, False) for trials in sets])
        totals += np.array([labelled.counts(part(trials, fold, True), tuning) for trials in sets])
    return totals


def _row(name, all_counts):
    cells = ("{:.3f}, {:.3f}, {:.2f}".format(*labelled.agreement(counts)) for counts in all_counts)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _at_both_rates(trials):
    return [trials, labelled.at_60_hz(trials)]


def main():
    hooge = [labelled.hooge_trials(group) for group in ("adults", "infants")]
    lund = _at_both_rates(labelled.lund_trials())
    print("| Kappa, F1, count ratio | Adults | Infants | Lund | Lund at 60 Hz |\n|---|---|---|---|---|")
    _row("Fitted to the other participants", cross_validated(hooge + lund))
    from_lund, from_hooge = fitted(lund), fitted(hooge)
    swapped = [*((trials, from_lund) for trials in hooge), *((trials, from_hooge) for trials in lund)]
    _row("Fitted to the other data set", (labelled.counts(*each) for each in swapped))
    _row("Default constants", map(labelled.counts, hooge + lund))

    print("\n| Kappa, F1, count ratio | Native rate | 60 Hz |\n|---|---|---|")
    _row("Lund, against coder RA", map(labelled.counts, _at_both_rates(labelled.lund_trials("ra"))))
    for group, trials in zip(("Adults", "Infants"), hooge, strict=True):
        _row(group, map(labelled.counts, _at_both_rates(trials)))
    for name in labelled.DEGRADATIONS:
        _row(f"Lund with {name}", map(labelled.counts, _at_both_rates(labelled.degraded_trials(name))))


if __name__ == "__main__":
    main()
