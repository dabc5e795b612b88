"""Starts ioHub's server, given its script and arguments, with Playlab's changes to it."""

import os
import runpy
import sys
from pathlib import Path
from typing import Any

from gevent.server import DatagramServer


def _listen_on_loopback() -> None:
    """The server takes commands from anyone, and has no setting for the address that it listens on."""
    listen = DatagramServer.__init__
    DatagramServer.__init__ = lambda server, port: listen(server, f"127.0.0.1{port}")


def _extend_eyelink() -> None:
    """Done as the device is created, since the server must start before a plug-in can be imported."""
    from psychopy.iohub import server

    import_device = server.import_device

    def import_and_extend(module: str, name: str) -> Any:
        device_class, *rest = import_device(module, name)
        if "eyelink" in module:
            from app.trackers.devices.iohub.eyelink import extend

            extend(device_class)
        return device_class, *rest

    server.import_device = import_and_extend


if __name__ == "__main__":
    _listen_on_loopback()
    _extend_eyelink()
    del sys.argv[0]
    os.chdir(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
