"""The session's side of a Tobii Pro tracker."""

import sys
from pathlib import Path

from app.trackers.device import TrackerContext
from app.trackers.devices.bridged import BridgedDevice
from app.trackers.spec import TrackerSpec
from experiment_protocols.errors import PlaylabError

ENVIRONMENT = Path(sys.prefix, "tobii")  # where the start script installs the SDK


class Tobii(BridgedDevice):
    """The only tracker that is connected, or the one with the spec's serial number or address."""

    module = "app.trackers.devices.tobii.bridge"
    silence_advice = "Check its cable, and that Tobii Pro Eye Tracker Manager shows it."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        rate_hz = spec.number("rate", 60) if "rate" in spec.options else None
        self.bridge_settings = {"address": spec.address, "rate_hz": rate_hz}
        python = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        if not python.exists():
            raise PlaylabError(
                "Tobii's SDK is not installed. In Playlab's folder, run "
                "`python3 scripts/start.py --extra tobii --help` once. "
                f"Or make a Python 3.10 environment in {ENVIRONMENT}, and install tobii-research in it."
            )
        self.python = str(python)
