"""Sets Playlab up in `.venv`. It runs before anything is installed, so it needs only Python 3.8."""

from __future__ import annotations

import configparser
import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = CHECKOUT / ".venv"
FINISHED_STEPS = ENVIRONMENT / "playlab-set-up.txt"
TOOLS = CHECKOUT / ".tools"
LAB_PACKAGES = TOOLS / "lab-packages.txt"  # not in the environment, which may be made anew
CONSTRAINTS = Path("scripts", "constraints.txt")
TOBII_SDK = "tobii-research==2.1.0"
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
    """Once done, this takes no time and needs no network. It keeps the lab's own packages installed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows is in a code page, which may lack a letter of a path.
        sys.stdout.reconfigure(errors="backslashreplace")
    _install_playlab([extra for extra in extras if extra != "tobii"], system_packages)
    if "tobii" in extras and not install_tobii_sdk():
        sys.exit("Tobii's SDK needs Python 3.10, which could not be fetched. Install it, then try again.")
    for folder in _lab_packages():
        if not _install_editable(folder):
            print(
                f"The package in {folder} is missing or cannot be installed, so its tasks may not run. "
                f'Fix it, or run this script with --uninstall "{folder}".',
                flush=True,
            )


def install_tobii_sdk() -> bool:
    """It is built for Python 3.10 only, so it gets an environment of its own. False without that Python."""
    if TOBII_SDK in _finished_steps():
        return True
    environment = ENVIRONMENT / "tobii"
    print(f"Installing Tobii's SDK, with Python 3.10, in {environment}.", flush=True)
    new = [_uv(), "venv", "--quiet", "--clear", "--no-project", "--python", _python_310(), str(environment)]
    if not shutil.which(program("python", environment)) and subprocess.call(new, cwd=CHECKOUT):
        return False
    _run(_uv(), "pip", "install", "--quiet", "--python", str(environment), TOBII_SDK)
    _save_steps(_finished_steps() | {TOBII_SDK})
    return True


def install_lab_package(folder: Path) -> None:
    """Installs a lab's own package, editable, now and at every later set-up."""
    folder = folder.resolve()
    if not _build_files(folder):
        sys.exit(f"There is no pyproject.toml in {folder}. Give --install the folder that holds that file.")
    if not _install_editable(folder):
        sys.exit(f"The package in {folder} could not be installed. Fix the error above, then try again.")
    _save_lab_packages({*_lab_packages(), folder})
    print(f"The package in {folder} is installed.", flush=True)


def uninstall_lab_package(folder: Path) -> None:
    folder, known = folder.resolve(), _lab_packages()
    if folder not in known:
        listed = ", ".join(map(str, known)) or "none"
        sys.exit(f"No package was installed from {folder}. The lab's own packages: {listed}.")
    listing = [_uv(), "pip", "list", "--quiet", "--editable", "--format=json", "--python", str(ENVIRONMENT)]
    for package in json.loads(subprocess.check_output(listing)):
        if Path(package["editable_project_location"]) == folder != CHECKOUT:
            _run(_uv(), "pip", "uninstall", "--quiet", "--python", ENVIRONMENT.name, package["name"])
    _save_lab_packages(set(known) - {folder})
    _save_steps({step for step in _finished_steps() if not step.startswith(f"{folder} ")})
    print(f"The package from {folder} is uninstalled. Its files and its stored trials are kept.", flush=True)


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
    print(end="", flush=True)  # under pythonw there is no sys.stdout, which only print allows for
    if folder:
        os.chdir(folder)
    if sys.platform == "win32":  # there, exec would return to the prompt at once
        signal.signal(signal.SIGINT, lambda *_: None)  # or Ctrl+C would kill the command before it has saved
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _install_playlab(extras: list[str], system_packages: list[str]) -> None:
    wanted = {"playlab", *extras, *system_packages}
    if wanted <= _finished_steps():
        return
    _require_writable()
    extras = sorted({*extras, *_earlier_extras()})
    wanted.update(extras)
    needs_uv = not shutil.which(_uv())
    if not install_system_packages(system_packages + (_venv_package() if needs_uv else [])):
        wanted = set()  # so that the next start tries again
    if needs_uv:
        _fetch_uv()
    print(
        f"Installing Playlab and its libraries in {ENVIRONMENT}. The first time takes some minutes.",
        flush=True,
    )
    done = _finished_steps()
    if not shutil.which(program("python")):
        _run(_uv(), "venv", "--quiet", "--clear", "--python", "3.11", str(ENVIRONMENT))
    _run(*_pip_install(), "--editable", f".[{','.join(extras)}]")
    _save_steps(done | wanted)


def _python_310() -> str:
    """uv finds or fetches one, but it does not see those that pyenv has not selected."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return str(max(pyenv.glob("versions/3.10.*/bin/python3.10"), default="3.10"))


def _earlier_extras() -> set[str]:
    """Whatever version installed them, so that an update or a new environment keeps them."""
    metadata = configparser.ConfigParser()
    metadata.read(CHECKOUT / "setup.cfg", encoding="utf-8")
    lines = FINISHED_STEPS.read_text(encoding="utf-8").splitlines() if FINISHED_STEPS.exists() else []
    steps = (line.partition(" ")[2] for line in lines)
    return {step for step in steps if metadata.has_option("options.extras_require", step)}


def _require_writable() -> None:
    try:
        tempfile.TemporaryFile(dir=ENVIRONMENT if ENVIRONMENT.exists() else CHECKOUT).close()
    except OSError:
        sys.exit(f"Playlab needs setting up, but you cannot write to {CHECKOUT}. Ask its owner to run this.")


def _install_editable(folder: Path) -> bool:
    """Installs again whenever the package's build files change, since they list its tasks."""
    files = _build_files(folder)
    step = f"{folder} {_digest(files)}"
    if files and step not in _finished_steps():
        print(f"Installing the package in {folder}.", flush=True)
        # With this checkout named too, a dependency on `playlab` is never looked for on PyPI.
        if subprocess.call([*_pip_install(), "--editable", ".", "--editable", str(folder)], cwd=CHECKOUT):
            return False
        _save_steps({old for old in _finished_steps() if not old.startswith(f"{folder} ")} | {step})
    return bool(files)


def _pip_install() -> list[str]:
    options = ["--quiet", "--compile-bytecode", "--python", ENVIRONMENT.name]
    return [_uv(), "pip", "install", *options, "--constraint", str(CONSTRAINTS)]


def _build_files(folder: Path) -> list[Path]:
    return [
        folder / name for name in ("pyproject.toml", "setup.cfg", "setup.py") if (folder / name).is_file()
    ]


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(os.fsencode(file) + file.read_bytes() for file in files)).hexdigest()


def _step_prefix() -> str:
    return _digest([*_build_files(CHECKOUT), CHECKOUT / CONSTRAINTS]) + " "


def _finished_steps() -> set[str]:
    """What has been installed since the checkout last moved or changed its dependencies."""
    # The environment's Python goes when the one that it points to is removed.
    if not (shutil.which(program("python")) and FINISHED_STEPS.exists()):
        return set()
    prefix, lines = _step_prefix(), FINISHED_STEPS.read_text(encoding="utf-8").splitlines()
    return {line[len(prefix) :] for line in lines if line.startswith(prefix)}


def _save_steps(steps: set[str]) -> None:
    prefix = _step_prefix()
    FINISHED_STEPS.write_text("\n".join(prefix + step for step in sorted(steps)), encoding="utf-8")


def _lab_packages() -> list[Path]:
    lines = LAB_PACKAGES.read_text(encoding="utf-8").splitlines() if LAB_PACKAGES.exists() else []
    return [CHECKOUT / line for line in lines if line]


def _save_lab_packages(folders: set[Path]) -> None:
    """A folder inside the checkout is kept relative to it, so that the two can move together."""
    paths = [folder.relative_to(CHECKOUT) if CHECKOUT in folder.parents else folder for folder in folders]
    TOOLS.mkdir(exist_ok=True)
    LAB_PACKAGES.write_text("".join(f"{path}\n" for path in sorted(paths)), encoding="utf-8")


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", package]
    return "installed" in subprocess.run(query, capture_output=True, text=True).stdout.split()


def _venv_package() -> list[str]:
    """Debian's own Python cannot make environments until this is installed."""
    return ["python3-venv"] if sys.base_prefix == "/usr" else []


def _uv() -> str:
    return shutil.which("uv") or program("uv", TOOLS)


def _fetch_uv() -> None:
    print(f"Fetching uv, the Python installer, into {TOOLS}.", flush=True)
    _run(sys.executable, "-m", "venv", str(TOOLS))
    _run(program("python", TOOLS), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")


def _run(*command: str) -> None:
    if subprocess.call(command, cwd=CHECKOUT):
        sys.exit(f"Set-up stopped at `{' '.join(command)}`. Check the network and the disk, then try again.")
