"""The time and memory of `gaze convert` on large simulated files. It needs Linux."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MEGABYTES = 81
FILES = {
    "a gaze table": ("time_ms,x_px,y_px\n", "{ms},{x:.1f},{y:.1f}\n"),
    "EyeLink, two eyes": (
        "START\t0\tLEFT\tRIGHT\tSAMPLES\n",
        "{ms}" + "\t{x:7.1f}\t{y:7.1f}\t  778.0" * 2 + "\t.....\n",
    ),
    "Tobii Pro Lab": (
        "Recording timestamp\tSensor\t"
        + "".join(f"Gaze point {eye} X\tGaze point {eye} Y\tValidity {eye}\t" for eye in ("left", "right"))
        + "\t".join(f"Other {number}" for number in range(40))
        + "\n",
        "{ms}\tEye Tracker" + "\t{x:.0f}\t{y:.0f}\tValid" * 2 + "\t12,34" * 40 + "\n",
    ),
}


def _write(path, header, row, megabytes):
    rng = random.Random(0)
    with path.open("w", encoding="ascii") as file:
        size, ms = file.write(header), 0
        while size < megabytes * 2**20:
            ms += 2
            size += file.write(row.format(ms=ms, x=rng.uniform(100, 1800), y=rng.uniform(100, 900)))


def _convert(path):
    """Processor seconds, and the peak of resident memory in MB."""
    words = ["-m", "app", "gaze", "convert", path, "--out", path.with_name("out.csv"), "--overwrite"]
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure() -> list[tuple[str, str, str]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "gaze.txt"
        for name, (header, row) in FILES.items():
            _write(path, header, row, 0.001)
            _, start_up_mb = _convert(path)
            _write(path, header, row, MEGABYTES)
            seconds, peak_mb = _convert(path)
            ratio = (peak_mb - start_up_mb) / MEGABYTES
            result = (
                f"{seconds:.1f} s, and {ratio:.1f} times its size beyond {start_up_mb:.0f} MB at start-up"
            )
            rows.append((f"`gaze convert`, {MEGABYTES} MB of {name}", result, "3 times its size"))
    return rows
