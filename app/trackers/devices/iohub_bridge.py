"""ioHub's client, in a process of its own.

In the session's process it would hook into the window, wait for its server on the drawing thread, and
take the interpreter from input timing to unpack each sample.
"""

import math
import os
import runpy
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

READY, SET_UP = 1, 2
POLL_S = 0.005
ANSWER_S = 2
# The fields that hold gaze, by a sample's status: 20 lacks the left eye, 2 the right, and 22 both.
BOTH_EYES = {0: ("left_", "right_"), 2: ("left_",), 20: ("right_",)}
ONE_EYE = {0: ("",)}
# ioHub's common calibration screen fails on its own default target, and wants one described like this.
TARGET = {
    "__module__": "psychopy.visual",
    "__class__": "TargetStim",
    "win": None,
    "radius": 16,
    "innerRadius": 4,
}


def serve(pipe: Connection, device_class: str, settings: dict[str, Any], screen: int) -> None:
    """Sends READY, then lists of sample rows, or a fault as text. Ends when the pipe closes."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        hub = _launch(device_class, settings, screen)
        try:
            _relay(pipe, hub)
        finally:
            hub.quit()
    except (EOFError, BrokenPipeError):
        pass
    except Exception as error:
        pipe.send(str(error).strip().rstrip(".").split("\n")[-1] or type(error).__name__)


def sample_row(event: dict[str, Any], to_perf_counter: float, size_px: tuple[int, int]) -> tuple[float, ...]:
    """The tracker's time, ours, x and y as fractions from the screen's top left, and the pupil."""
    eyes = (BOTH_EYES if "left_gaze_x" in event else ONE_EYE).get(event["status"], ())
    x, y, pupil = [
        sum(event[eye + name] for eye in eyes) / len(eyes) if eyes else math.nan
        for name in ("gaze_x", "gaze_y", "pupil_measure1")
    ]
    return (
        event["device_time"],
        event["time"] + to_perf_counter,
        0.5 + x / size_px[0],
        0.5 - y / size_px[1],
        pupil,
    )


def _launch(device_class: str, settings: dict[str, Any], screen: int) -> Any:
    from psychopy.iohub import client

    def start_on_loopback(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        # -P keeps this folder's modules from hiding the packages of the same names.
        return subprocess.Popen([command[0], "-P", __file__, *command[1:]], **options)

    client.subprocess = SimpleNamespace(**{**vars(subprocess), "Popen": start_on_loopback})
    sys.argv[0] = "playlab"  # ioHub puts a tracker's own file beside the script, or else in this folder
    # The plug-ins' calibration screens are described in these units.
    display = {
        "reporting_unit_type": "pix",
        "color_space": "rgb255",
        "device_number": screen,
        "override_using_psycho_settings": False,
    }
    tracker = {"event_buffer_length": 2048, **settings, "name": "tracker"}
    # launchHubServer would take the display's units only from a window.
    devices = {"Display": display, "Experiment": {}, "Keyboard": {}, "Mouse": {}, device_class: tracker}
    return client.ioHubConnection({"monitor_devices": devices})


def _relay(pipe: Connection, hub: Any) -> None:
    from psychopy.iohub.devices import Computer

    tracker = hub.getDevice("tracker")
    if tracker is None:
        raise ConnectionError("its plug-in did not load, or refused its settings")
    tracker.setConnectionState(True)  # what this returns differs between plug-ins
    if tracker.isConnected() is not True:
        raise ConnectionError("the tracker does not answer")
    tracker.setRecordingState(True)
    hub.udp_client.sock.settimeout(ANSWER_S)
    size_px = hub.devices.display.getPixelResolution()
    pipe.send(READY)
    while True:
        while pipe.poll(POLL_S):
            _obey(pipe, hub, pipe.recv())
        events = tracker.getEvents(as_type="dict")
        if events is None:
            hub._server_process.kill()
            raise ConnectionError("its server stopped answering")
        to_perf_counter = time.perf_counter() - Computer.getTime()
        samples = [event for event in events if _is_sample(event)]
        if samples:
            pipe.send([sample_row(event, to_perf_counter, size_px) for event in samples])


def _is_sample(event: dict[str, Any]) -> bool:
    from psychopy.iohub.constants import EventConstants

    return EventConstants.getName(event["type"]).endswith("SAMPLE")


def _obey(pipe: Connection, hub: Any, request: str | int) -> None:
    tracker = hub.getDevice("tracker")
    if request == SET_UP:
        hub.udp_client.sock.settimeout(None)
        tracker.setRecordingState(False)
        own_screen = "eyelink" in tracker.getIOHubDeviceClass(full=True)
        outcome = tracker.runSetupProcedure({} if own_screen else {"target_attributes": TARGET})
        if isinstance(outcome, str) and "ERROR" in outcome:  # ioHub's way to report an exception
            raise ConnectionError("its own set-up failed")
        tracker.setRecordingState(True)
        hub.udp_client.sock.settimeout(ANSWER_S)
        pipe.send(READY)
    elif "sendMessage" in tracker.getDeviceInterface():
        tracker.sendMessage(request)


def _run_server_on_loopback() -> None:
    """ioHub's server takes commands from anyone, and has no setting for the address it listens on."""
    from gevent.server import DatagramServer

    listen = DatagramServer.__init__
    DatagramServer.__init__ = lambda server, port: listen(server, f"127.0.0.1{port}")
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _run_server_on_loopback()
