"""The session's side of an ioHub tracker."""

import json
import math
import secrets
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from app.trackers.device import TrackerContext
from app.trackers.devices.bridged import BridgedDevice
from app.trackers.spec import TrackerSpec
from experiment_protocols.errors import PlaylabError, missing_extra

PLUG_INS = {
    "mouse": ("eyetracker.hw.mouse.EyeTracker", "psychopy-lib"),
    "eyelink": ("eyetracker.eyelink.EyeTracker", "psychopy-eyetracker-sr-research"),
}
EDF_TRANSFER_S = 180


class IoHub(BridgedDevice):
    """The plug-in that the spec names, with the settings in its `config` file."""

    module = "app.trackers.devices.iohub.bridge"
    silence_advice = "Check the tracker's cable, and that its own program is running."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        self.has_own_set_up = spec.follows_eye
        device_class, config, geometry = _device_class(spec.address), _configuration(spec), self.geometry
        size_mm = [10 * cm for cm in (geometry.width_cm, geometry.height_cm, geometry.distance_cm)]
        self.bridge_settings = {
            "device_class": device_class,
            "config": config,
            "screen": context.screen,
            "screen_mm": size_mm if all(map(math.isfinite, size_mm)) else None,
            "names_eye": spec.follows_eye,
            "folder": str(Path.cwd()),
            "edf": None,
        }
        is_eyelink, names_own_file = "eyelink" in device_class, config.get("default_native_data_file_name")
        self._files = context.files if is_eyelink and not names_own_file else None
        if is_eyelink:
            self.close_wait_s = EDF_TRANSFER_S

    def open(self) -> None:
        if self._files:
            paths = (Path(f"{self._files}-{number}.edf").absolute() for number in count(1))
            # A name that was used before would replace a file on the Host PC that was never fetched.
            on_host = f"PL{secrets.token_hex(3).upper()}.EDF"
            path = next(path for path in paths if not path.exists())
            self.bridge_settings["edf"] = {"on_host": on_host, "path": str(path)}
        self._edf_problem = "ioHub stopped"
        super().open()

    def close(self) -> None:
        super().close()
        edf, self.bridge_settings["edf"] = self.bridge_settings["edf"], None
        if edf and edf["on_host"] == self.description.settings.get("edf_on_host"):
            path = Path(edf["path"])
            problem = (
                f"The EDF file was not copied ({self._edf_problem}). It is {edf['on_host']} on the Host PC."
            )
            self.events.append(
                ("tracker_file", {"file": path.name, "problem": None if path.exists() else problem})
            )

    def mark(self, text: str) -> None:
        self._send({"mark": text})

    def begin_set_up(self) -> None:
        self.is_setting_up = True
        self._send({"set_up": True})

    def _take(self, message: dict[str, Any]) -> None:
        self._edf_problem = message.get("edf_problem", self._edf_problem)
        super()._take(message)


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
        json.dumps(settings)  # YAML has kinds of value, such as dates, that ioHub cannot take
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise PlaylabError(f"{path} is not valid YAML{line}: {error.problem}. Indent with spaces.") from error
    except (yaml.YAMLError, TypeError, ValueError):
        settings = None
    if isinstance(settings, dict):  # the plug-ins' own sample files put the settings under the device's class
        settings = next(
            (settings[name] for name in settings if str(name).startswith("eyetracker.")), settings
        )
    if not isinstance(settings, dict):
        raise PlaylabError(
            f"{path} must hold the tracker's ioHub settings as YAML, one `name: value` a line."
        )
    return settings
