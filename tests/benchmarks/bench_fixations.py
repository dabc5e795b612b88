"""Fixation detection beside pymovements' I-VT, and the gaze commands, on simulated gaze."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from analysis.gaze.simulator import ScanPath, simulate_gaze
from analysis.gaze.tables import write_gaze_table
from experiment_protocols.equipment.geometry import Geometry

SCREEN = Geometry(1280, 1024, 34, 27, 60)
SCREEN_OPTIONS = ["--screen-px", "1280x1024", "--screen-cm", "34x27", "--distance-cm", "60"]

# Runs in a fresh process, and prints the CPU seconds of a detector's import and of each call.
TIMER = """
import sys, time, numpy as np
from experiment_protocols.equipment.geometry import Geometry
time_ms, x, y = np.load(sys.argv[1])
screen, rate_hz = Geometry(1280, 1024, 34, 27, 60), float(sys.argv[2])
degrees, whole_ms = np.column_stack([x, y]) / screen.px_per_degree, time_ms.round().astype(int)
for statement in [sys.argv[3], *[sys.argv[4]] * 6]:
    start = time.process_time()
    exec(statement)
    print(time.process_time() - start)
"""
OURS = "from analysis.gaze.fixations import detect_fixations", "detect_fixations(time_ms, x, y, screen)"
PEER = (
    "from pymovements.events import ivt; from pymovements.transforms.numpy import pos2vel",
    "ivt(pos2vel(degrees, sampling_rate=rate_hz, method='smooth' if rate_hz > 100 else 'preceding'), "
    "timesteps=whole_ms, minimum_duration=40, velocity_threshold=30)",
)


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


def _detection(folder, minutes, rate_hz, pursuit=False):
    samples = _simulate(minutes, rate_hz)
    time_ms, x, y = (samples[name].astype(float) for name in ("time_ms", "x_px", "y_px"))
    if pursuit:  # the worst case: one run of rest that has to be split again and again
        x, y = np.random.default_rng(0).normal(
            500 + 200 * np.array([np.sin(time_ms / 700), np.cos(time_ms / 700)])
        )
    np.save(folder / "samples.npy", [time_ms, x, y])

    def milliseconds(statements):
        command = [sys.executable, "-c", TIMER, folder / "samples.npy", str(rate_hz), *statements]
        loading, first, *later = 1000 * np.array(subprocess.check_output(command).split(), float)
        return f"{first:,.0f} ms first, {np.median(later):,.0f} later, {loading:,.0f} to import"

    return (
        f"Fixations in {minutes} minutes{' of pursuit' if pursuit else ''} at {rate_hz:,} Hz",
        f"{milliseconds(OURS)}; pymovements' I-VT {milliseconds(PEER)}",
        "2 times",
    )


def _python(*words):
    return _fastest(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 2)


def _gaze_command(folder, *words):
    return _python("-m", "app", "gaze", *words, "--out", folder / "out.csv", "--overwrite")


def _short_command(folder):
    write_gaze_table(folder / "short.csv", _simulate(1 / 6, 500))
    ours = _gaze_command(folder, "fixations", folder / "short.csv", *SCREEN_OPTIONS)
    return "`gaze fixations`, 10 s at 500 Hz", f"{ours:.2f} s", "1 s"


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
            *(_detection(Path(folder), *size) for size in ((15, 60), (15, 500), (60, 1000), (15, 500, True))),
            _short_command(Path(folder)),
            _long_command(Path(folder)),
            (
                "Simulating 15 minutes at 60 Hz",
                f"{simulated * 1000:.0f} ms, 1/{900 / simulated:,.0f} of real time",
                "20 ms",
            ),
        ]
