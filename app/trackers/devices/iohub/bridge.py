"""ioHub's client, in a process of its own.

In the session's process it would hook into the window, wait for its server on the drawing thread, and
take the interpreter from input timing to unpack each sample.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from app.trackers.devices.bridge import BridgeError, Link, serve
from app.trackers.devices.iohub.samples import eyes_of, pupil_unit_of, sample_row, set_up_problem

ANSWER_S = 2
EYELINK_ADDRESS = "100.1.1.1"
# Without a name, the plug-in keeps no file of its own. The buffer holds four seconds at the highest rate.
EYELINK_CONFIG = {"default_native_data_file_name": "", "event_buffer_length": 8192}
# ioHub's common calibration screen fails on its own default target, and wants one described like this.
TARGET = {
    "__module__": "psychopy.visual",
    "__class__": "TargetStim",
    "win": None,
    "radius": 16,
    "innerRadius": 4,
}


class Relay:
    """Passes samples to the session, and its requests to the tracker, until it hangs up."""

    def __init__(self, link: Link) -> None:
        self._link, self._settings = link, link.settings
        self._device_class = link.settings["device_class"]
        self._is_eyelink = "eyelink" in self._device_class
        self._description: dict[str, Any] = {"settings": {"config": link.settings["config"]}}
        self._has_edf = False

    def run(self) -> None:
        if self._is_eyelink:
            _probe_eyelink(self._settings["config"])
        self._hub = _launch(self._settings, EYELINK_CONFIG if self._is_eyelink else {})
        try:
            self._connect()
            while self._link.is_open:
                while request := self._link.request():
                    self._handle(request)
                self._send_samples()
        finally:
            if self._has_edf:
                self._fetch_edf()
            self._hub.quit()

    def _connect(self) -> None:
        tracker = self._tracker = self._hub.getDevice("tracker")
        if tracker is None or "setConnectionState" not in tracker.getDeviceInterface():
            raise BridgeError(
                f"ioHub could not load {self._device_class}. Check that its plug-in is installed, "
                "and that the config file holds only that plug-in's settings, with valid values."
            )
        tracker.setConnectionState(True)  # what this returns differs between plug-ins
        if tracker.isConnected() is not True:
            raise ConnectionError("it does not answer")
        if self._is_eyelink:
            if problem := tracker.prepare(self._settings):
                raise BridgeError(problem)
            self._has_edf = bool(self._settings["edf"])
        self._size_px = self._hub.devices.display.getPixelResolution()
        self._start_recording()
        if self._is_eyelink:
            check_in_force(self._settings["config"].get("runtime_settings", {}), self._description)
        self._link.send(description=self._description)

    def _start_recording(self) -> None:
        self._tracker.setRecordingState(True)
        if self._is_eyelink:  # the experimenter may have changed its settings in the set-up
            self._description = self._tracker.describe()
            edf = self._settings["edf"] or {}
            self._description["settings"] |= {
                "screen_mm": self._settings["screen_mm"],
                "edf_on_host": edf.get("on_host"),
                "config": self._settings["config"],
            }
        self._hub.udp_client.sock.settimeout(ANSWER_S)

    def _send_samples(self) -> None:
        from psychopy.iohub.constants import EventConstants
        from psychopy.iohub.devices import Computer

        events = self._tracker.getEvents(as_type="dict")
        if events is None:
            self._hub._server_process.kill()
            raise ConnectionError("ioHub's server stopped answering")
        samples = [event for event in events if EventConstants.getName(event["type"]).endswith("SAMPLE")]
        if not samples:
            return
        eyes = eyes_of(samples[0]) if self._settings["names_eye"] else "unknown"
        if "eyes" not in self._description:
            self._description |= {"eyes": eyes, "pupil_unit": pupil_unit_of(samples[0])}
            self._link.send(description=self._description)
        age_s = Computer.getTime() - samples[-1]["time"]
        taken_s = time.perf_counter() - age_s
        rows = [sample_row(event, eyes, self._device_class, self._size_px) for event in samples]
        self._link.send_samples(rows, taken_s)

    def _handle(self, request: dict[str, Any]) -> None:
        if "set_up" in request:
            self._hub.udp_client.sock.settimeout(None)
            self._tracker.setRecordingState(False)
            self._send_samples()
            outcome = self._tracker.runSetupProcedure(
                {} if self._is_eyelink else {"target_attributes": TARGET}
            )
            self._start_recording()
            self._link.send(description=self._description)
            self._link.send(
                event="tracker_set_up", data={"problem": set_up_problem(outcome), "result": str(outcome)}
            )
        elif "sendMessage" in self._tracker.getDeviceInterface():
            self._tracker.sendMessage(request["mark"])

    def _fetch_edf(self) -> None:
        if self._hub._server_process.poll() is None:
            self._hub.udp_client.sock.settimeout(None)
            self._link.send(edf_problem=self._tracker.fetch_edf(**self._settings["edf"]))


def _probe_eyelink(config: dict[str, Any]) -> None:
    """ioHub would try for half a minute, and then not say why it failed."""
    import pylink

    address = str(config.get("network_settings", EYELINK_ADDRESS))
    try:
        if not config.get("enable_interface_without_connection"):
            pylink.EyeLink(address).close()
    except RuntimeError as error:
        raise BridgeError(
            f"No EyeLink answers at {address}. Start its Host program, check the network cable, and give "
            "this computer's network card the address 100.1.1.2."
        ) from error


def check_in_force(chosen: dict[str, Any], description: dict[str, Any]) -> None:
    """The plug-in passes over a rate or an eye that the EyeLink cannot give."""
    rate_hz, eyes = description["rate_hz"], description["eyes"]
    chosen_eyes = str(chosen.get("track_eyes", eyes)).lower().removesuffix("_eye")
    if (str(chosen.get("sampling_rate", rate_hz)), chosen_eyes) != (str(rate_hz), eyes):
        raise BridgeError(
            f"The EyeLink records at {rate_hz} Hz (eyes: {eyes}), and not as its config file asks. "
            "Change sampling_rate or track_eyes there to what the Host PC offers."
        )


def _launch(settings: dict[str, Any], defaults: dict[str, Any]) -> Any:
    from psychopy.iohub import client

    class Connection(client.ioHubConnection):
        def _sendToHubServer(self, request: Any) -> Any:
            if self._server_process and self._server_process.poll() is not None:
                raise ConnectionError("ioHub's server stopped")
            return super()._sendToHubServer(request)

    def start_server(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        server = [command[0], "-m", "app.trackers.devices.iohub.server", *command[1:]]
        options["cwd"] = import_root
        return subprocess.Popen(server, **options)

    client.subprocess = SimpleNamespace(**{**vars(subprocess), "Popen": start_server})
    import_root = Path.cwd()
    os.chdir(settings["folder"])
    sys.argv[0] = "playlab"  # ioHub puts a tracker's own file beside the script, or else in this folder
    # The plug-ins' calibration screens are described in these units.
    display = {
        "reporting_unit_type": "pix",
        "color_space": "rgb255",
        "device_number": settings["screen"],
        "override_using_psycho_settings": False,
    }
    tracker = {"event_buffer_length": 2048, **defaults, **settings["config"], "name": "tracker"}
    # launchHubServer would take the display's units only from a window.
    devices = {"Display": display, "Experiment": {}, "Keyboard": {}, "Mouse": {}}
    return Connection({"monitor_devices": devices | {settings["device_class"]: tracker}})


if __name__ == "__main__":
    serve(lambda link: Relay(link).run())
