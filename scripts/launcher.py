"""What the desktop icon runs: the console with no terminal, or the browser on the one that is running.

It goes through the start script, so an update is installed first. Whatever a terminal would have shown goes
into a log, and into the browser if it matters. It needs only Python 3.8, so it can report a failed set-up.
"""

from __future__ import annotations

import hashlib
import html
import json
import math
import os
import re
import secrets
import subprocess
import sys
import threading
import time
import webbrowser
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer
from typing import IO

from user_setup import user_folder

START = Path(__file__).resolve().with_name("start.py")
PATIENCE_S = 4  # after which a set-up that is at work is shown
BROWSER_WAIT_S = 120
_ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+/\S*token=\S+(?=\n)")
_PAGE = """<!doctype html><meta charset="utf-8"><title>Playlab</title>
<body style="font: 17px system-ui; max-width: 48em; margin: 4em auto; padding: 0 1em">
<h1>{}</h1><p>{}</p><pre style="white-space: pre-wrap; background: #eef1f6; padding: 1em">{}</pre>"""


def launch(words: list[str]) -> None:
    """Returns when the console has closed, or at once if another launcher is running it."""
    log = user_folder() / f"console-{hashlib.sha256(json.dumps(words).encode()).hexdigest()[:8]}.log"
    with log.with_suffix(".lock").open("a") as lock:
        if _take(lock):
            exit_code = _run_console(words, log)
        else:
            exit_code = 0
            if address := _ADDRESS.search(_read(log)):  # otherwise the other launcher is about to open it
                _show(address=address[0])
    if exit_code:
        advice = f"A running session carries on. Fix the cause, and start Playlab again. The log is {log}."
        _show(_page("Playlab has stopped", advice, _read(log)))


def _run_console(words: list[str], log: Path) -> int:
    # pythonw's children would each get a terminal. This way they all share one that is hidden.
    python = Path(sys.executable).with_name("python.exe") if sys.platform == "win32" else sys.executable
    with log.open("wb") as output:
        console = subprocess.Popen(
            [str(python), str(START), "console", "--no-browser", *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    explain_at = time.monotonic() + PATIENCE_S
    while console.poll() is None:
        if address := _ADDRESS.search(printed := _read(log)):
            _show(address=address[0])
            break
        if printed and time.monotonic() > explain_at and "The console" not in printed:
            explain_at = math.inf
            _show(_page("Playlab is being set up", "The console opens by itself when that is done.", printed))
        time.sleep(0.05)
    return console.wait()


def _take(lock: IO[str]) -> bool:
    """The system frees the lock when its holder dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _read(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""


def _page(title: str, advice: str, printed: str) -> str:
    # What the console says to a terminal, its address included, is of no use here.
    latest = re.sub(r"The console for .*\n.*\n.*\n", "", printed).splitlines()[-40:]
    return _PAGE.format(*map(html.escape, (title, advice, "\n".join(latest))))


def _show(page: str = "", address: str | None = None) -> None:
    """Opens the browser on a page, or sends it on to an address.

    The link works once, because other users can read a browser's command line. It names no file, because
    a sandboxed browser could not read one.
    """
    secret, shown = f"/{secrets.token_urlsafe(24)}", threading.Event()

    class Handler(BaseHTTPRequestHandler):
        timeout = 2  # browsers open connections that they never use

        def do_GET(self) -> None:
            if self.path != secret:
                self.send_error(404)
                return
            shown.set()
            self.send_response(302 if address else 200)
            self.send_header(*(("Location", address) if address else ("Content-Type", "text/html")))
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_: object) -> None:
            """Under pythonw there is nowhere to print."""

    # Not HTTPServer, which first looks up this computer's name.
    with TCPServer(("127.0.0.1", 0), Handler) as server:
        link = f"http://127.0.0.1:{server.server_address[1]}{secret}"
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.timeout, deadline = 1, time.monotonic() + BROWSER_WAIT_S
        while not shown.is_set() and time.monotonic() < deadline:
            server.handle_request()


if __name__ == "__main__":
    try:
        launch(sys.argv[1:])
    except OSError as error:
        _show(_page("Playlab could not start", "Check the path and the disk.", str(error)))
