"""Sets everything up and runs `playlab` with the words given: by default, a session.

python3 scripts/start.py [--extra NAME]... [--install FOLDER]... [--uninstall FOLDER]... [COMMAND ...]
python3 scripts/start.py --icon [--db FILE]

--install adds a lab's own task package, and keeps it installed. With no command, it only does that.
--icon makes the desktop icon anew. It opens the console, on the store FILE or else the default one.
"""

import argparse
import os
import sys
from pathlib import Path

from environment import (
    WINDOW_LIBRARIES,
    hand_over,
    install_lab_package,
    program,
    set_up,
    uninstall_lab_package,
)
from user_setup import make_first_icon, make_icon, warm_up

words = sys.argv[1:]
options = {"--extra": ["lsl", "postgres"], "--install": [], "--uninstall": []}
while words and words[0].partition("=")[0] in options:
    option, _, value = words.pop(0).partition("=")
    if not (value or words):
        sys.exit(f"{option} needs a value.\n\n{__doc__}")
    options[option].append(value or words.pop(0))

set_up(options["--extra"], WINDOW_LIBRARIES)
for folder in options["--uninstall"]:
    uninstall_lab_package(Path(folder))
for folder in options["--install"]:
    install_lab_package(Path(folder))
warm_up()
if words[:1] == ["--icon"]:
    parser = argparse.ArgumentParser("start.py --icon")
    parser.add_argument("--db", metavar="FILE", help="the store that the icon opens")
    sys.exit(not make_icon(parser.parse_args(words[1:]).db))
make_first_icon()
if not words and (options["--install"] or options["--uninstall"]):
    sys.exit()
if not words and sys.platform == "linux" and not os.environ.get("DISPLAY"):
    sys.exit(f"Playlab is set up, but there is no display for a session. Try: python3 {sys.argv[0]} demo")
hand_over(program("python"), "-P", "-m", "app", *words)
