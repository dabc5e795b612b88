"""Serves the console on loopback until Ctrl+C."""

import logging
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import suppress

import psutil
from waitress import create_server

from app.console.auth import TokenAuth
from app.console.lab import Lab
from app.console.launcher import Launcher
from app.console.site import create_app
from experiment_protocols.errors import PlaylabError
from participants_db.store import Store

HOST = "127.0.0.1"
_THREADS = 6  # long work, such as a merge, keeps one each
_LOW_PRIORITY = psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 10


def serve(store: Store, port: int, open_browser: bool) -> None:
    auth = TokenAuth()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # ends as tidily as Ctrl+C
    with _listen(port) as listener, Launcher() as launcher:
        address = f"http://{HOST}:{listener.getsockname()[1]}{auth.prefix}/?token="
        print(f"The console for {store} is at\n  {address}{auth.token}")
        print("Leave this window open. Ctrl+C closes the console; a running session carries on.", flush=True)
        if open_browser:
            threading.Thread(
                target=webbrowser.open, args=[address + auth.single_use_token], daemon=True
            ).start()
        app = create_app(lab := Lab(store, launcher), auth)
        with suppress(psutil.AccessDenied):  # it is lower already
            psutil.Process().nice(_LOW_PRIORITY)  # before the server's threads start, which inherit it
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        create_server(app, sockets=[listener], threads=_THREADS, url_prefix=auth.prefix).run()
        lab.jobs.discard_all()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError:
        raise PlaylabError(f"Port {port} is taken, or not allowed. Leave out --port.") from None
