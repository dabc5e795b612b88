"""What belongs to a lab PC, not to a protocol."""

import math
from typing import Self

from pydantic import Field, model_validator

from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.protocol.settings import Settings

CM_PER_INCH = 2.54


class Station(Settings):
    """The defaults are what a pilot takes on a PC whose settings nobody has confirmed."""

    monitor_inches: float = Field(default=17, ge=10, le=100)
    distance_cm: float = Field(default=60, ge=20, le=400)
    screen: int = Field(default=0, ge=0, le=15)  # 0 is the first screen
    tracker: str = Field(default="none", min_length=1)
    trigger_port: str = ""  # the serial port of a trigger box, if there is one
    number: int = Field(default=1, ge=1, le=99)  # this station, of `stations` in the lab
    stations: int = Field(default=1, ge=1, le=99)

    @model_validator(mode="after")
    def _is_one_of_the_stations(self) -> Self:
        if self.number > self.stations:
            raise ValueError(f"station {self.number} cannot be one of {self.stations}; raise the count")
        return self

    def geometry(self, screen_px: tuple[int, int], window_px: tuple[int, int]) -> Geometry:
        cm_per_px = self.monitor_inches * CM_PER_INCH / math.hypot(*screen_px)
        width, height = window_px
        return Geometry(width, height, width * cm_per_px, height * cm_per_px, self.distance_cm)
