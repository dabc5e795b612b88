import re
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from experiment_protocols.protocol.counterbalance import williams_orders
from experiment_protocols.protocol.forms import refuse_repeats
from experiment_protocols.protocol.task import TaskSettings
from experiment_protocols.tasks.platformer.levels import Level, parse_level
from experiment_protocols.tasks.platformer.versions import Version


class PlatformerSettings(TaskSettings):
    map: str  # the map itself, as text
    time_limit_s: int = Field(ge=1, le=3600)
    play: tuple[str, ...] = Field(min_length=1, max_length=12)
    design: Literal["within", "between"]
    versions: dict[str, Version]
    win_points: int = Field(default=0, ge=0, le=1_000_000)

    @model_validator(mode="after")
    def _plays_known_versions(self) -> Self:
        for name in self.play:
            if name not in self.versions:
                raise ValueError(f"play names {name!r}, which is not one of {', '.join(self.versions)}")
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,15}", name):
                raise ValueError(
                    f"the version {name!r} names export columns; use up to 16 letters and digits"
                )
        refuse_repeats("play", [name.upper() for name in self.play])
        return self

    @cached_property
    def level(self) -> Level:
        return parse_level(self.map)

    def orders(self) -> list[tuple[str, ...]]:
        return williams_orders(self.play) if self.design == "within" else [(name,) for name in self.play]
