"""Runs Playlab on a Windows Python under Wine, on Debian. Further words go to pytest, in place of `TESTS`.

It needs micromamba, which fetches that Python from conda-forge. Everything is built from nothing in a
temporary folder, or is kept for the next run in the folder that PLAYLAB_WINE names.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from environment import CHECKOUT, CONSTRAINTS, WINDOW_LIBRARIES, install_system_packages

# Whatever touches files, locks and processes.
TESTS = [
    "tests/windows",
    "tests/participants_db",
    "tests/recordings",
    "tests/scripts",
    "tests/experiment_protocols/test_atomic_write.py",
    "tests/analysis/export/test_folder.py",
    "tests/analysis/export/test_killed_export.py",
    "tests/analysis/export/test_read_back.py",
    "tests/analysis/test_parallel.py",
    "tests/app/cli/test_export.py",
    "tests/app/console/test_auth.py",
    "tests/app/console/test_ledger_and_erasing.py",
    "tests/app/console/test_views.py",
]
TEST_LIBRARIES = ["hypothesis", "openpyxl", "pytest", "pytest-timeout", "pytest-xdist"]
FOLDER = "Çağrı Lab"  # with a space, and with letters that the code page lacks
_NOT_COPIED = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")


class Wine:
    def __init__(self, folder: Path, display: str) -> None:
        self.folder, self.drive = folder, folder / "prefix" / "drive_c"
        self.checkout = self.drive / FOLDER
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self.variables |= {
            "DISPLAY": display,
            "HOME": str(folder),  # or Wine would use your own desktop as its own
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(self.drive.parent),
            "WINEPATH": r"C:\Python311;C:\Python311\Library\bin",
            "WINEDEBUG": "-all",
            # Wine's ucrtbase lacks functions that numpy needs, so Python's own copy goes first.
            "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;winemenubuilder.exe=d;ucrtbase=n,b",
            "PLAYLAB_DESKTOP": "1",
            "PLAYLAB_KILLS": os.environ.get("PLAYLAB_KILLS", "1"),
        }

    def run(self, *command: str) -> None:
        """Through pipes, since a Windows Python under Wine does not start with files as its streams."""
        print(f"{time.strftime('%X')} > {' '.join(command)}", flush=True)
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(["wine", *command], cwd=self.checkout, env=self.variables, **streams) as wine:
            # Wine's services keep the pipe open, so its end is not waited for.
            threading.Thread(target=_relay, args=[os.dup(wine.stdout.fileno())], daemon=True).start()
            if wine.wait():
                sys.exit(f"Under Wine, `{' '.join(command)}` failed.")

    def install_windows(self) -> None:
        self.checkout.mkdir(parents=True, exist_ok=True)
        self.run("wineboot", "--init")
        self.run("winecfg", "-v", "win10")
        python = self.folder / "python"
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", python, "--platform", "win-64"]
        subprocess.run(
            [*create, "--override-channels", "--channel", "conda-forge", "python=3.11"], check=True
        )
        shutil.rmtree(python / "lib", ignore_errors=True)  # pip as for Linux, which Wine would take for Lib
        self._fill_gaps(python)
        python.rename(self.drive / "Python311")

    def _fill_gaps(self, python: Path) -> None:
        """Wine 8 lacks the random numbers that Rust libraries ask for, and a function that pyserial binds."""
        exports, empty = self.folder / "exports.def", self.folder / "empty.o"
        exports.write_text(
            "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
        )
        library = self.drive / "windows" / "system32" / "bcryptprimitives.dll"
        subprocess.run(["x86_64-w64-mingw32-as", "-o", empty, os.devnull], check=True)
        subprocess.run(
            ["x86_64-w64-mingw32-ld", "--shared", "-e0", "-o", library, exports, empty], check=True
        )
        (python / "Lib" / "sitecustomize.py").write_text(
            "import ctypes\nctypes.WinDLL.CM_MapCrToWin32Err = staticmethod(lambda code, default: default)\n"
        )


def _relay(pipe: int) -> None:
    while printed := os.read(pipe, 4096):
        os.write(sys.stdout.fileno(), printed.decode("cp1252", "replace").encode())


@contextmanager
def started_wine(folder: Path) -> Iterator[Wine]:
    """On a virtual screen. Leaving the block ends every Windows program of this folder."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        wine = Wine(folder, f":{screen.stdout.readline().strip()}")
        try:
            yield wine
        finally:
            subprocess.call(["wineserver", "--kill"], env=wine.variables)
            subprocess.call(["wineserver", "--wait"], env=wine.variables)
            screen.terminate()  # by now the last output has been relayed


def main(words: list[str]) -> None:
    if not shutil.which("micromamba"):
        sys.exit("The Windows Python comes from conda-forge. Put micromamba on the PATH, then try again.")
    if not install_system_packages(
        ["wine", "wine64", "binutils-mingw-w64-x86-64", "xvfb", *WINDOW_LIBRARIES]
    ):
        sys.exit(1)
    with (
        tempfile.TemporaryDirectory(prefix="playlab-wine-") as temporary,
        started_wine(Path(os.environ.get("PLAYLAB_WINE") or temporary).resolve()) as wine,
    ):
        if not (wine.drive / "Python311").exists():
            wine.install_windows()
        shutil.copytree(CHECKOUT, wine.checkout, ignore=_NOT_COPIED, dirs_exist_ok=True)
        wine.run("python", r"scripts\start.py", "protocol", "check", "quick")
        install = ["pip", "install", "--quiet", "--python", ".venv", "--constraint", str(CONSTRAINTS)]
        wine.run(r".tools\Scripts\uv.exe", *install, *TEST_LIBRARIES)
        wine.run(r".venv\Scripts\python.exe", "-m", "pytest", "-q", "-n", "2", *(words or TESTS))


if __name__ == "__main__":
    main(sys.argv[1:])
