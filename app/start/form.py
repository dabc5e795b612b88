"""What the experimenter fills in before a session."""

from dataclasses import dataclass, field
from typing import Self

from app.start.protocols import protocol_option, ready_design
from app.trackers.spec import parse_spec
from experiment_protocols.codes import clean_code
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.validation import validated
from participants_db.enrolment.enrol import Enrolment, refuse_without_group

CAPTIONS = {
    "code": "Participant code",
    "protocol": "Protocol, or the path of a file",
    "monitor_inches": "Monitor (inches)",
    "distance_cm": "Distance (cm)",
    "screen": "Screen (0 is the first)",
    "tracker": "Eye tracker",
    "number": "This station",
    "stations": "Stations in the lab",
    "trigger_port": "Trigger box port, if any",
}
_NUMBERS = ("monitor_inches", "distance_cm", "screen", "number", "stations")


@dataclass
class StartForm:
    """Every value as typed, so that a mistake can be shown and fixed in place."""

    values: dict[str, str]
    pilot: bool
    options: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def for_station(cls, station: Station, pilot: bool, options: dict[str, bool]) -> Self:
        values = {name: f"{value:g}" if name in _NUMBERS else value for name, value in station}
        return cls(values | {"code": "", "protocol": "full"}, pilot, options)

    def station(self) -> Station:
        typed = {name: self.values[name].strip() for name in Station.model_fields}
        if not typed["tracker"]:
            raise PlaylabError("Choose an eye tracker, or None to run without one.")
        typed |= {name: typed[name].replace(",", ".") for name in _NUMBERS}
        typed["tracker"] = str(parse_spec(typed["tracker"]))
        try:
            return validated(Station, typed)
        except PlaylabError as error:
            name, _, fault = str(error).splitlines()[0].partition(": ")
            raise PlaylabError(f"{CAPTIONS[name]}: {fault}" if fault else name.capitalize()) from None

    def enrolment(self) -> Enrolment:
        code = self.values["code"].strip()
        if not (code or self.pilot):
            raise PlaylabError("Type the participant's code.")
        protocol = self.values["protocol"].strip().strip('"')
        refuse_without_group(design := ready_design(protocol))
        return Enrolment(
            code=clean_code(code) if code else None,
            protocol=design,
            kind="pilot" if self.pilot else "participant",
            station=self.station(),
            options=self.options | protocol_option(protocol),
        )
