"""Each command's first use beside its second, in a fresh copy that the start script has set up.

The times are CPU times, children included, so that other work on the computer does not count.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from app.cli.commands.export import FORMATS
from experiment_protocols.tasks.platformer.levels import castle_text
from tests.benchmarks.bench_commands import SCREEN, write_gaze
from tests.support.shared import CHECKOUT

SIMULATED = "--include simulated"
TABLES = CHECKOUT / "tests" / "analysis" / "statistics" / "tables"
# {} is the number of the use. The order is one in which each finds what it needs.
COMMANDS = [
    "--help",
    "protocol new full own{}.toml",
    "protocol check own-map.toml",
    "protocol preview quick --out preview{}.html",
    "simulate --participants 12 --gaze --db lab{}.db",
    "verify",
    *(f"export --format {name} {SIMULATED} --out {name}{{}}" for name in FORMATS),
    f"report {SIMULATED} --out report{{}}.html",
    "replay SIM001 --game OG --video game{}.mp4",
    "stats pd_cooperation.csv --value coop_rate --subject participant --within ci --between group",
    "stats pd_trials.csv --formula cooperated~ci+(1|participant) --family binomial",
    "gaze convert gaze.csv --out gaze{}.csv",
    f"gaze fixations gaze.csv {' '.join(SCREEN)} --out fixations{{}}.csv",
    "model simulate --db runs{}.db",
    *(f"model {name} {SIMULATED}" for name in ("fit", "compare", "strategies")),
    "model sweep --vary epsilon=0.1,0.2 --runs 100",
    "model recover --participants 10",
    "backup",
    "merge lab0.db --db all{}.db",
    "erase SIM001 --yes --db all{}.db",
    "backup --restore --db all{}.db",
    "demo --out demo{}",
    "agent train random-starts --length 0.01 --out agent{}",
    "agent evaluate agent0 --episodes 2 --db agents{}.db",
]


def cpu_s(command, folder, variables):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_inputs(folder):
    write_gaze(folder / "gaze.csv", 60_000)
    for name in ("pd_cooperation.csv", "pd_trials.csv"):
        shutil.copy(TABLES / name, folder)
    (folder / "map.txt").write_text(castle_text().replace(".E.", "...", 1), "utf-8")
    (folder / "own-map.toml").write_text('[platformer]\nmap = "map.txt"\n')


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder, checkout = Path(name), Path(name, "playlab")
        shutil.copytree(CHECKOUT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
        write_inputs(folder)
        variables = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "XDG"))}
        uv_cache = os.environ.get("UV_CACHE_DIR", str(Path.home() / ".cache" / "uv"))
        variables |= {"HOME": name, "UV_CACHE_DIR": uv_cache, "PLAYLAB_DB": str(folder / "lab0.db")}
        start = [sys._base_executable, checkout / "scripts" / "start.py"]
        set_up_s = cpu_s([*start, "--extra", "agents", "--icon"], folder, variables)
        yield "The set-up, from libraries that are downloaded already", f"{set_up_s:.0f} s", ""
        compiled = set(checkout.glob("[a-z]*/**/*.nbc"))
        for words in COMMANDS:
            first, later = (cpu_s([*start, *words.format(use).split()], folder, variables) for use in (0, 1))
            figure = f"{first:.2f} s, {first / later:.2f} times the second"
            yield f"First use of `{words.format('')}`", figure, "at most 1.5 times"
        missed = sorted(file.name for file in set(checkout.glob("[a-z]*/**/*.nbc")) - compiled)
        yield "Kernels that the set-up left to a first use", ", ".join(missed) or "none", "none"
