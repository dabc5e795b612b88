"""The part of the set-up that each user of a checkout needs: warm caches, and the desktop icon.

It writes nothing that needs the checkout to be writable. Like `environment`, it needs only Python 3.8.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from environment import CHECKOUT, ENVIRONMENT, FINISHED_STEPS, program

PACKAGES = ("experiment_protocols", "participants_db", "analysis", "app")


def user_folder() -> Path:
    """Private to this user and this checkout."""
    home = Path.home()
    caches = {
        "win32": Path(os.environ.get("LOCALAPPDATA") or home),
        "darwin": home / "Library" / "Caches",
    }.get(sys.platform, Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache"))
    folder = caches / "Playlab" / f"checkout-{hashlib.sha256(os.fsencode(CHECKOUT)).hexdigest()[:12]}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def warm_up() -> None:
    """Once for each version of the code and its libraries. A failure only leaves first uses slow."""
    with suppress(OSError):
        done, version = user_folder() / "warmed-up", _version()
        done.touch()
        if done.read_text() != version:
            print(
                "Compiling Playlab for this computer. It takes up to a minute.", file=sys.stderr, flush=True
            )
            subprocess.call([program("python"), "-P", "-m", "app.warm_up"])
            done.write_text(version)


def make_icon(db: str | None) -> bool:
    """Makes the icon, in place of any that is there. It opens the store `db`, or else the default one."""
    return _run_desktop_icon("--replace", *(["--db", db] if db else []))


def make_first_icon() -> None:
    """Once, so that an icon which someone deleted stays away."""
    with suppress(OSError):
        done = user_folder() / "icon-made"
        if not done.exists():
            done.touch()
            _run_desktop_icon()


def _run_desktop_icon(*options: str) -> bool:
    # The icon starts with this Python, since it must still work while the environment is made anew.
    script = Path(__file__).with_name("desktop_icon.py")
    return not subprocess.call([program("python"), str(script), sys.executable, *options])


def _version() -> str:
    sources = sorted(file for package in PACKAGES for file in (CHECKOUT / package).rglob("*.py"))
    changed = [file.stat().st_mtime_ns for file in [ENVIRONMENT / "pyvenv.cfg", *sources]]
    return hashlib.sha256(FINISHED_STEPS.read_bytes() + str(changed).encode()).hexdigest()
