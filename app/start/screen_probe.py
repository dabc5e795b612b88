"""The size of a screen, found by a process of its own: a server's threads may not ask the desktop."""

import json
import subprocess
import sys

from app.screens.scene import Size
from experiment_protocols.errors import PlaylabError

_WAIT_S = 60


def probe_screen(screen: int, windowed: bool) -> tuple[Size, Size]:
    """The sizes of the screen and of the window. Raises if there is no such screen."""
    command = [sys.executable, "-P", "-m", __name__, str(screen), str(int(windowed))]
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    done = subprocess.run(command, capture_output=True, text=True, timeout=_WAIT_S, creationflags=hidden)
    if done.returncode:
        raise PlaylabError(done.stderr.strip().rpartition("\n")[2])
    screen_px, window_px = json.loads(done.stdout)
    return tuple(screen_px), tuple(window_px)


def _report(screen: int, windowed: bool) -> None:
    from app.screens.display import require_display
    from app.screens.monitors import monitor_at, window_size

    try:
        require_display(instead="Start the console at the lab's computer.")
        box = monitor_at(screen).box
    except PlaylabError as error:
        sys.exit(str(error))
    print(json.dumps([box[2:], window_size(box, windowed)]))


if __name__ == "__main__":
    _report(int(sys.argv[1]), bool(int(sys.argv[2])))
