"""EyeLink and the other trackers of PsychoPy's ioHub."""

import multiprocessing
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from app.trackers.device import READ_WAIT_S, Device, TrackerContext, raw_samples
from app.trackers.devices import iohub_bridge
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import Reading, Timeline
from experiment_protocols.errors import PlaylabError, missing_extra

PLUG_INS = {
    "mouse": ("eyetracker.hw.mouse.EyeTracker", "psychopy-lib"),
    "eyelink": ("eyetracker.eyelink.EyeTracker", "psychopy-eyetracker-sr-research"),
}
# Otherwise each session would leave a copy of its gaze outside the store, over that of the one before.
DEFAULT_SETTINGS = {PLUG_INS["eyelink"][0]: {"default_native_data_file_name": ""}}
START_S = 60


class IoHub(Device):
    silence_advice = "Check the tracker's cable, and that its own program is running."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        self.has_own_set_up = spec.follows_eye
        device_class = _device_class(spec.address)
        settings = DEFAULT_SETTINGS.get(device_class, {}) | _configuration(spec)
        self._plan = (device_class, settings, context.screen)

    def open(self) -> Timeline:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._bridge = context.Process(target=iohub_bridge.serve, args=(far_end, *self._plan), daemon=True)
        self._bridge.start()
        far_end.close()
        if self._receive(START_S) != iohub_bridge.READY:
            raise self._error(f"it did not start within {START_S} s")
        return Timeline()

    def read(self) -> Reading | None:
        rows = self._receive(READ_WAIT_S)
        if rows is None:
            return None
        while (more := self._receive(0)) is not None:
            rows += more
        tracker_s, counter_s, x, y, pupil = np.array(rows, float).T
        width, height = self.geometry.width_px, self.geometry.height_px
        samples = raw_samples(x * width, y * height, True, pupil)
        ticks = samples["tracker_ms"] = tracker_s * 1000
        return Reading(samples, ticks, min(self.clock.from_perf_counter(counter_s[-1]), self.clock.now()))

    def mark(self, text: str) -> None:
        self._pipe.send(text)

    def set_up(self) -> None:
        self._pipe.send(iohub_bridge.SET_UP)
        while self._receive(None) != iohub_bridge.READY:
            pass

    def close(self) -> None:
        self._pipe.close()
        self._bridge.join(3)
        self._bridge.kill()

    def _receive(self, wait_s: float | None) -> Any:
        with suppress(EOFError, ConnectionError):
            message = self._pipe.recv() if self._pipe.poll(wait_s) else None
            if isinstance(message, str):
                raise self._error(message)
            return message
        raise self._error("it stopped")

    def _error(self, cause: str) -> PlaylabError:
        return PlaylabError(f"ioHub cannot read {self.spec.address}: {cause}. {self.silence_advice}")


def _device_class(name: str) -> str:
    if name.startswith("eyetracker."):
        return name
    if name.lower() not in PLUG_INS:
        raise PlaylabError(
            f"ioHub has no tracker called {name}. Use {', '.join(PLUG_INS)}, or a plug-in's device class, "
            "such as eyetracker.hw.tobii.EyeTracker."
        )
    device_class, package = PLUG_INS[name.lower()]
    try:
        metadata.version(package)
    except metadata.PackageNotFoundError:
        raise missing_extra(f"The tracker iohub:{name}", name.lower()) from None
    return device_class


def _configuration(spec: TrackerSpec) -> dict[str, Any]:
    if "config" not in spec.options:
        return {}
    import yaml

    from experiment_protocols.files.text import read_text

    path = Path(spec.options["config"])
    try:
        settings = yaml.safe_load(read_text(path, 1))
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise PlaylabError(
            f"{path} must hold the tracker's ioHub settings as YAML, one `name: value` a line."
        )
    # The plug-ins' own sample files put the settings under the device's class.
    return next((value for name, value in settings.items() if str(name).startswith("eyetracker.")), settings)
