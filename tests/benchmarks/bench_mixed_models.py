"""Mixed models beside lme4, on the tests' table and on larger simulated ones. Needs R with lme4."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics.mixed_models import fit_mixed_model

SMALL = Path(__file__).parents[1] / "analysis" / "statistics" / "tables" / "pd_trials.csv"
FIXED = "ci + opponent_last + condition"
MODELS = {
    "Logistic, random slopes": ("binomial", f"cooperated ~ {FIXED} + (1 + ci | participant)"),
    "Logistic, random intercepts": ("binomial", f"cooperated ~ {FIXED} + (1 | participant)"),
    "Linear, random intercepts": ("gaussian", f"log_rt ~ {FIXED} + (1 | participant)"),
}
# Prints the CPU seconds of each fit with its table, then the estimates and their standard errors.
LME4 = """
suppressMessages(library(lme4))
words <- commandArgs(TRUE)
rows <- read.csv(words[1])
formula <- as.formula(words[3])
for (turn in seq_len(as.integer(words[4]))) {
  spent <- system.time(table <- coef(summary(
    if (words[2] == "binomial") glmer(formula, rows, binomial) else lmer(formula, rows)
  )), gcFirst = FALSE)
  cat(spent[[1]] + spent[[2]], "")
}
cat(format(t(table[, 1:2]), digits = 12))
"""
FITS = 3


def _simulate(path, people, rounds=80):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), rounds)
    ci, last = rng.choice([0.1, 0.3, 0.5, 0.7, 0.9], len(person)), rng.integers(0, 2, len(person))
    intercept, slope, pace = rng.normal(0, [0.8, 1.2, 0.3], (people, 3))[person].T
    columns = {
        "participant": [f"P{each}" for each in person],
        "condition": np.where(person % 2, "money", "points"),
        "ci": ci,
        "opponent_last": last,
        "cooperated": rng.binomial(1, special.expit(intercept - 1 + (2 + slope) * ci + 0.8 * last)),
        "log_rt": rng.normal(7.3 + pace + 0.15 * ci, 0.35),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def _lme4(path, family, formula, fits):
    command = ["Rscript", "-e", LME4, path, family, formula, str(fits)]
    numbers = np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)
    return numbers[:fits], numbers[fits:]


def _fits(name, path, family, formula):
    rows, ours = pd.read_csv(path), []
    for _ in range(FITS):
        start = time.process_time()
        model = fit_mixed_model(rows, formula, family)
        ours.append(time.process_time() - start)
    theirs, expected = _lme4(path, family, formula, FITS)
    gap = np.abs(np.ravel([(each.estimate, each.se) for each in model.fixed.values()]) - expected).max()
    return (
        f"{name}, {len(rows):,} rows",
        f"{min(ours) * 1000:.0f} ms of CPU, {min(theirs) / min(ours):.1f} times lme4's speed "
        f"({theirs[0] / ours[0]:.1f} on the first fit); estimates and errors within {gap:.0e}",
        "2 times, within 1e-3",
    )


def _whole_command(path, family, formula):
    command = [sys.executable, "-m", "app", "stats", path, "--family", family, "--formula", formula]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    middle = time.perf_counter()
    _lme4(path, family, formula, 1)
    ours, theirs = middle - start, time.perf_counter() - middle
    what = f"`stats --formula` with random slopes from start to end, {len(pd.read_csv(path)):,} rows"
    return what, f"{ours:.1f} s, {theirs / ours:.1f} times the speed of an R script", "2 times"


def measure() -> list[tuple[str, str, str]]:
    check = ["Rscript", "-e", "library(lme4)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        return [("Mixed models", "Not measured: R with lme4 is not installed", "2 times")]
    with tempfile.TemporaryDirectory() as folder:
        paths = SMALL, _simulate(Path(folder) / "large.csv", 400)
        return [
            *(_fits(name, path, *model) for path in paths for name, model in MODELS.items()),
            *(_whole_command(path, *MODELS["Logistic, random slopes"]) for path in paths),
        ]
