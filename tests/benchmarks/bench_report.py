"""The report on a usual study and on ten times that, and `stats` beside statsmodels."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.measuring import timed_run

STATSMODELS = """
import sys, pandas
from statsmodels.stats.anova import AnovaRM
print(AnovaRM(pandas.read_csv(sys.argv[1]), "y", "id", ["level"]).fit())
"""


def _report(folder, added):
    store = ["--db", folder / "lab.db"]
    timed_run("-m", "app", "simulate", "--participants", str(added), "--gaze", *store)
    return timed_run(
        "-m", "app", "report", "--include", "simulated", "--out", folder / "r.html", "--overwrite", *store
    )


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
        _report(folder, 1)  # compiles numba's code and lists the fonts, as an installation does once
        (usual, usual_mb), (large, large_mb) = _report(folder, 39), _report(folder, 360)
        return [
            (
                "`report` on 40 full sessions with 60 Hz gaze",
                f"{usual:.1f} s and {usual_mb:.0f} MB",
                "under 15 s",
            ),
            (
                "`report` on 400",
                f"{large:.1f} s and {large_mb:.0f} MB, {large / usual:.1f} times as long as on 40",
                "at most 10 times",
            ),
            _stats(folder, 40),
            _stats(folder, 400),
        ]
