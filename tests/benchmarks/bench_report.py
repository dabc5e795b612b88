"""The report beside the first release's and beside R, its error rates, and `stats` beside statsmodels."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.report.blocks import NOT_SIGNIFICANT
from analysis.report.writer import report_sections
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.person import NO_EFFECTS, Effects
from analysis.study import Study
from experiment_protocols.protocol.loading import load_design
from participants_db.store import open_store
from tests.support.measuring import timed_run
from tests.support.report import disagreements_with_r, has_lme4
from tests.support.shared import CHECKOUT

FIRST_RELEASE = "cadb5b0"
PEOPLE = {"full": 40, "framing": 40, "one-shot": 30, "beliefs": 30, "supergames": 72}
SEEDS = int(os.environ.get("PLAYLAB_SEEDS", 10))
STATSMODELS = """
import sys, pandas
from statsmodels.stats.anova import AnovaRM
print(AnovaRM(pandas.read_csv(sys.argv[1]), "y", "id", ["level"]).fit())
"""


def _simulate(db, people, protocol="full"):
    timed_run(
        "-m", "app", "simulate", "--participants", str(people), "--gaze", "--protocol", protocol, "--db", db
    )


def _report(db):
    """Seconds, peak megabytes, and seconds of CPU time."""
    before, page = os.times(), db.with_suffix(".html")
    seconds, megabytes = timed_run(
        "-m", "app", "report", "--include", "simulated", "--out", page, "--overwrite", "--db", db
    )
    after = os.times()
    return seconds, megabytes, sum(after[2:4]) - sum(before[2:4])


def _beside_the_first_release(folder):
    old = folder / FIRST_RELEASE
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", CHECKOUT, old], check=True)
    subprocess.run(["git", "-C", old, "checkout", "--quiet", FIRST_RELEASE], check=True)
    for protocol in ("full", "dilemma"):
        runs = defaultdict(list)
        for turn in range(6):
            for code in (old, CHECKOUT):
                db = folder / f"{code == old}-{protocol}.db"
                with contextlib.chdir(code):  # `python -m` takes the packages from here
                    if not turn:  # and its report, which compiles and lists the fonts, is not counted
                        _simulate(db, 40, protocol)
                    runs[code].append(_report(db))
        (then, _, then_cpu), (now, megabytes, cpu) = (np.median(runs[code][1:], axis=0) for code in runs)
        figure = f"{now:.1f} s and {megabytes:.0f} MB; {now / then:.2f} of 0.1.0's time, "
        figure += f"{cpu / then_cpu:.2f} of its CPU time"
        yield f"`report` on 40 sessions of `{protocol}` with 60 Hz gaze", figure, "at most 1"


def _ten_times(folder):
    db = folder / "large.db"
    _simulate(db, 40)
    usual = _report(db)
    _simulate(db, 360)
    large = _report(db)
    _, memory, cpu = np.divide(large, usual)
    figure = f"{large[0]:.1f} s and {large[1]:.0f} MB: {cpu:.1f} times the CPU time of 40, "
    figure += f"{memory:.1f} times the memory"
    return "`report` on 400 sessions of `full`", figure, "at most 10 times"


@contextlib.contextmanager
def _simulated(folder, design, people, seed, effects, seats=None):
    with tempfile.TemporaryDirectory(dir=folder) as own, open_store(Path(own) / "s.db", create=True) as store:
        simulate_cohort(store, SimulationPlan(design, people, seed, 60, effects, seats))
        study = Study(store, "simulated")
        yield study, [finding for section in report_sections(study) for finding in section.findings]


def _beside_r(folder, protocol):
    with _simulated(folder, load_design(protocol), PEOPLE[protocol], 1, Effects(), 6) as (study, findings):
        wrong = disagreements_with_r(study, findings, folder / protocol)
    print(*wrong, sep="\n", end="", file=sys.stderr)
    figure = f"{len(findings) - len(wrong)} of {len(findings)}"
    return f"Main results of `{protocol}` that `results.R` gives too", figure, "all"


def _false_alarms(folder, protocol):
    alarms = []
    for seed in range(SEEDS):
        with _simulated(folder, load_design(protocol), PEOPLE[protocol], seed, NO_EFFECTS, 4) as (
            _,
            findings,
        ):
            alarms += [each.verdict != NOT_SIGNIFICANT for each in findings if each.verdict]
    figure = f"{statistics.fmean(alarms):.1%} of {len(alarms)} tests in {SEEDS} cohorts"
    return f"Significant main results of `{protocol}` with no effect planted", figure, "5%"


def _stats(folder, subjects):
    subject, level = np.divmod(np.arange(6 * subjects), 6)
    values = np.random.default_rng(0).normal(size=len(subject))
    pd.DataFrame({"id": subject, "level": level, "y": values}).to_csv(folder / "t.csv", index=False)
    columns = ["--value", "y", "--subject", "id", "--within", "level"]
    seconds, megabytes = timed_run("-m", "app", "stats", folder / "t.csv", *columns)
    peer, _ = timed_run("-c", STATSMODELS, folder / "t.csv")
    figure = f"{seconds:.2f} s and {megabytes:.0f} MB, {peer / seconds:.1f} times AnovaRM's speed"
    return f"`stats` on {subjects} subjects at 6 levels", figure, "2 times"


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [
            *_beside_the_first_release(folder),
            _ten_times(folder),
            *(_beside_r(folder, protocol) for protocol in PEOPLE if has_lme4()),
            *(_false_alarms(folder, protocol) for protocol in PEOPLE if protocol != "full"),
            _stats(folder, 40),
            _stats(folder, 400),
        ]
