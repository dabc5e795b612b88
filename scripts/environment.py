"""Sets Playlab up in `.venv`. It runs before anything is installed, so it needs only Python 3.8."""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = CHECKOUT / ".venv"
CONSTRAINTS = Path("scripts", "constraints.txt")
WINDOW_LIBRARIES = [
    "libgl1",
    "libglx-mesa0",
    "libgl1-mesa-dri",
    "libglu1-mesa",
    "libfontconfig1",
    "fonts-dejavu-core",
    "libxinerama1",
    "libxrandr2",
    "libxcursor1",
    "libxi6",
]


def program(name: str, environment: Path = ENVIRONMENT) -> str:
    # Before Python 3.12, shutil.which adds no .exe to a name that comes with its folder.
    return str(environment / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}"))


def set_up(extras: list[str], system_packages: list[str]) -> None:
    """Once done, this takes no time and needs no network."""
    inputs = b"".join((CHECKOUT / name).read_bytes() for name in ("setup.cfg", "pyproject.toml", CONSTRAINTS))
    digest = hashlib.sha256(inputs + str(CHECKOUT).encode()).hexdigest()
    wanted = {f"{digest} {part}" for part in ["playlab", *extras, *system_packages]}
    receipt = ENVIRONMENT / "playlab-set-up.txt"
    has_python = shutil.which(program("python"))  # it goes when the Python that it points to is removed
    done = set(receipt.read_text(encoding="utf-8").splitlines()) if has_python and receipt.exists() else set()
    if wanted <= done:
        return
    needs_uv = not (shutil.which("uv") or shutil.which(program("uv", CHECKOUT / ".tools")))
    if not install_system_packages(system_packages + (_venv_package() if needs_uv else [])):
        wanted = set()  # so that the next start tries again
    uv = _fetch_uv() if needs_uv else shutil.which("uv") or program("uv", CHECKOUT / ".tools")
    print(
        f"Installing Playlab and its libraries in {ENVIRONMENT}. The first time takes some minutes.",
        flush=True,
    )
    if not has_python:
        _run(uv, "venv", "--quiet", "--clear", "--python", "3.11", str(ENVIRONMENT))
    options = [
        "--quiet",
        "--compile-bytecode",
        "--python",
        ENVIRONMENT.name,
        "--constraint",
        str(CONSTRAINTS),
    ]
    _run(uv, "pip", "install", *options, "--editable", f".[{','.join(extras)}]")
    receipt.write_text(
        "\n".join(sorted(wanted | {line for line in done if digest in line})), encoding="utf-8"
    )


def install_system_packages(names: list[str]) -> bool:
    """Installs whichever are missing on Debian or Ubuntu. False if some remain so."""
    missing = [name for name in names if not _is_installed(name)] if shutil.which("apt-get") else []
    if not missing:
        return True
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing]
    print(f"Playlab needs these system packages, and will now install them: {' '.join(missing)}", flush=True)
    if not sudo or shutil.which("sudo"):
        subprocess.call([*sudo, "apt-get", "update", "-qq"])
        quietly = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *install]
        if subprocess.call(quietly, stdout=subprocess.DEVNULL) == 0:
            return True
    print(f"That did not work, so windows may not open. Ask an administrator to run: {' '.join(install)}")
    return False


def hand_over(*command: str, folder: Path | None = None) -> None:
    """Becomes the command, so that signals and the exit status are its own."""
    sys.stdout.flush()
    if folder:
        os.chdir(folder)
    if sys.platform == "win32":  # there, exec would return to the prompt at once
        signal.signal(signal.SIGINT, lambda *_: None)  # or Ctrl+C would kill the command before it has saved
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", package]
    return "installed" in subprocess.run(query, capture_output=True, text=True).stdout.split()


def _venv_package() -> list[str]:
    """Debian's own Python cannot make environments until this is installed."""
    return ["python3-venv"] if sys.base_prefix == "/usr" else []


def _fetch_uv() -> str:
    tools = CHECKOUT / ".tools"
    print(f"Fetching uv, the Python installer, into {tools}.", flush=True)
    _run(sys.executable, "-m", "venv", str(tools))
    _run(program("python", tools), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    return program("uv", tools)


def _run(*command: str) -> None:
    if subprocess.call(command, cwd=CHECKOUT):
        sys.exit(f"Set-up stopped at `{' '.join(command)}`. Check the network and the disk, then try again.")
