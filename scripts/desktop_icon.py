"""Makes the desktop icon, which runs `launcher.py`. The start script runs this in Playlab's environment."""

import argparse
import io
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from platformdirs import user_data_path, user_desktop_path

LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
LOGO = LAUNCHER.parents[1] / "app" / "console" / "static" / "logo.svg"
NAME, COMMENT = "Playlab", "Enrol, watch, pay and back up, from the browser"
_SIDE_PX = 256


def make_windows_shortcut(path: Path, command: list[str]) -> None:
    import pythoncom
    from win32com.shell import shell

    link = pythoncom.CoCreateInstance(
        shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
    )
    link.SetPath(str(Path(command[0]).with_name("pythonw.exe")))  # the Python without a terminal
    link.SetArguments(subprocess.list2cmdline(command[1:]))
    link.SetWorkingDirectory(str(Path.home()))
    link.SetDescription(COMMENT)
    link.SetIconLocation(str(_save_logo(user_data_path(NAME, appauthor=False) / "icon.ico")), 0)
    link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(path), 0)


def make_macos_application(path: Path, command: list[str]) -> None:
    contents = path / "Contents"
    _save_logo(contents / "Resources" / "icon.icns")
    about = {"CFBundleName": NAME, "CFBundleExecutable": NAME, "CFBundleIconFile": "icon"}
    (contents / "Info.plist").write_bytes(plistlib.dumps(about | {"CFBundlePackageType": "APPL"}))
    # It ends at once, since macOS ignores a double-click on an application that is running.
    script = f"#!/bin/sh\ncd\nnohup {shlex.join(command)} >/dev/null 2>&1 &\n"
    _write_program(contents / "MacOS" / NAME, script)


def make_linux_entry(path: Path, command: list[str]) -> None:
    """Also in the list of applications, since some desktops show no icons."""
    quoted = ('"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%") + '"' for word in command)
    fields = {"Type": "Application", "Name": NAME, "Comment": COMMENT, "Exec": " ".join(quoted)}
    fields |= {"Icon": str(LOGO), "Terminal": "false", "Categories": "Science;"}
    lines = ["[Desktop Entry]", *(f"{key}={value}".replace("\\", "\\\\") for key, value in fields.items())]
    for file in (path, user_data_path("applications") / path.name):
        _write_program(file, "\n".join(lines) + "\n")
    if shutil.which("gio"):  # otherwise GNOME asks for "Allow Launching" first
        subprocess.run(["gio", "set", path, "metadata::trusted", "true"], capture_output=True)


_KINDS = {
    "win32": ("Playlab.lnk", make_windows_shortcut),
    "darwin": ("Playlab.app", make_macos_application),
    "linux": ("playlab.desktop", make_linux_entry),
}


def make_icon(python: str, db: str | None, replace: bool) -> str | None:
    """Returns what to tell the user. Unasked, it makes no desktop folder and replaces no icon."""
    name, make = _KINDS[sys.platform]
    path = user_desktop_path() / name
    if not (replace or path.parent.is_dir()):
        return None
    if path.exists() and not replace:
        return f"{path} was left as it is. To make it open this Playlab, run the start script with --icon."
    path.parent.mkdir(parents=True, exist_ok=True)
    make(path, [python, str(LAUNCHER), *(["--db", str(Path(db).expanduser().resolve())] if db else [])])
    return f"The icon {path} opens the console, with no terminal."


def _save_logo(path: Path) -> Path:
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    import pygame

    logo = pygame.image.load_sized_svg(io.BytesIO(LOGO.read_bytes()), (_SIDE_PX, _SIDE_PX))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.frombytes("RGBA", logo.get_size(), pygame.image.tobytes(logo, "RGBA")).save(path)
    return path


def _write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python that the icon starts")
    parser.add_argument("--db", default=os.environ.get("PLAYLAB_DB"), help="the store that it opens")
    parser.add_argument("--replace", action="store_true")
    try:
        if message := make_icon(**vars(parser.parse_args())):
            print(message, file=sys.stderr)
    except OSError as error:
        sys.exit(
            f"The desktop icon could not be made: {error}. Fix that, and run the start script with --icon."
        )
