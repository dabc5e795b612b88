"""Fixation detection beside pymovements' I-VT, and the gaze commands, on simulated gaze."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pymovements
from pymovements.transforms.numpy import pos2vel

from analysis.gaze.fixations import detect_fixations
from analysis.gaze.simulator import ScanPath, simulate_gaze
from analysis.gaze.tables import write_gaze_table
from experiment_protocols.equipment.geometry import Geometry

SCREEN = Geometry(1280, 1024, 34, 27, 60)
SCREEN_OPTIONS = ["--screen-px", "1280x1024", "--screen-cm", "34x27", "--distance-cm", "60"]


def _simulate(minutes, rate_hz):
    rng = np.random.default_rng(0)
    starts = np.cumsum(rng.uniform(150, 450, round(minutes * 200)))
    return simulate_gaze(
        ScanPath(starts, *rng.uniform(200, 800, (2, len(starts))), starts[-1]), SCREEN, rate_hz, rng
    )


def _fastest(work, repeats=12):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _detection(minutes, rate_hz):
    samples = _simulate(minutes, rate_hz)
    time_ms, x, y = (samples[name].astype(float) for name in ("time_ms", "x_px", "y_px"))
    degrees, whole_ms = np.column_stack([x, y]) / SCREEN.px_per_degree, time_ms.round().astype(int)

    def velocities():
        return pos2vel(degrees, sampling_rate=rate_hz, method="smooth" if rate_hz > 100 else "preceding")

    ready = velocities()
    ivt = _fastest(
        lambda: pymovements.events.ivt(ready, timesteps=whole_ms, minimum_duration=40, velocity_threshold=30)
    )
    peer = ivt + _fastest(velocities)
    ours = _fastest(lambda: detect_fixations(time_ms, x, y, SCREEN))
    return (
        f"Fixations in {minutes} minutes at {rate_hz:,} Hz",
        f"{ours * 1000:.1f} ms, {peer / ours:.1f} times the speed of pymovements' I-VT "
        f"({ivt / ours:.1f} without its velocities)",
        "2 times",
    )


def _python(*words):
    return _fastest(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 2)


def _gaze_command(folder, *words):
    return _python("-m", "app", "gaze", *words, "--out", folder / "out.csv", "--overwrite")


def _short_command(folder):
    write_gaze_table(folder / "short.csv", _simulate(1 / 6, 500))
    ours = _gaze_command(folder, "fixations", folder / "short.csv", *SCREEN_OPTIONS)
    ratio = _python("-c", "import pymovements") / ours
    return "`gaze fixations`, 10 s at 500 Hz", f"{ours:.2f} s, 1/{ratio:.1f} of importing pymovements", "1 s"


def _long_command(folder):
    path, samples = folder / "long.asc", _simulate(5, 1000)
    rows = zip(*(samples[name].tolist() for name in ("x_px", "y_px")), strict=True)
    lines = (f"{stamp}\t{x:7.1f}\t{y:7.1f}\t  900.0\t...\n" for stamp, (x, y) in enumerate(rows, 1000))
    head = "START\t1000\tLEFT\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n"
    end = f"END\t{1000 + len(samples)}\tSAMPLES\tEVENTS\tRES\t37.00\t37.00\n"
    path.write_text(head + "".join(lines).replace("nan", "  .") + end, encoding="ascii")
    ours = _gaze_command(folder, "convert", path)
    peer = _python("-c", "import sys, pymovements; pymovements.gaze.from_asc(sys.argv[1])", path)
    return (
        "`gaze convert`, 5 minutes of EyeLink at 1,000 Hz",
        f"{ours:.2f} s, {peer / ours:.1f} times the speed of reading it with pymovements",
        "2 times",
    )


def measure() -> list[tuple[str, str, str]]:
    simulated = _fastest(lambda: _simulate(15, 60))
    with tempfile.TemporaryDirectory() as folder:
        return [
            *(_detection(minutes, rate_hz) for minutes, rate_hz in ((15, 60), (15, 500), (60, 1000))),
            _short_command(Path(folder)),
            _long_command(Path(folder)),
            (
                "Simulating 15 minutes at 60 Hz",
                f"{simulated * 1000:.0f} ms, 1/{900 / simulated:,.0f} of real time",
                "20 ms",
            ),
        ]
