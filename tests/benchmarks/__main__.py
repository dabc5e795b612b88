"""Runs each benchmark in a process of its own, and prints its figures as a Markdown table."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

NAMES = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))


def print_table(name):
    rows = importlib.import_module(f"tests.benchmarks.bench_{name}").measure()
    print(f"\n### {name}\n\n| What | Measured | Goal |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    if len(chosen) == 1:
        print_table(chosen[0])
    else:
        sys.exit(
            max(abs(subprocess.call([sys.executable, "-m", "tests.benchmarks", name])) for name in chosen)
        )
