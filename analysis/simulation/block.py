"""What a task's scripted player is given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.simulation.group import SimulatedGroup
from analysis.simulation.person import Person
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.groups import Move
from participants_db.recording.recorder import Recorder
from participants_db.records import Exchange, Trial

READING_MS = 8000.0


@dataclass
class SimulatedBlock:
    block: AssignedBlock
    person: Person
    recorder: Recorder
    geometry: Geometry
    now_ms: float  # move it on as the person takes time
    gaze_stops: list[tuple[float, float, float]] = field(default_factory=list)  # time, x and y
    group: SimulatedGroup | None = None
    dilations: list[tuple[float, float]] = field(default_factory=list)  # time, and mm that the pupil widens

    @property
    def rng(self) -> np.random.Generator:
        return self.person.rng

    def look_at(self, box: Box, time_ms: float | None = None) -> None:
        """The eye sets off for the box, by default now. Call it in the order of time."""
        self.gaze_stops.append((self.now_ms if time_ms is None else time_ms, *box.centre))

    def exchange(self, round: int, move: Move, chosen_ms: float) -> tuple[Exchange, float]:
        """In a block between people: the partner's move in this round, and how long it took to come."""
        assert self.group, "only a group's members have partners"
        record = self.recorder.record
        exchange, both_ms = self.group.exchange(record.session.uid, self.block.name, round, move, chosen_ms)
        record.exchanges.append(exchange)
        return exchange, both_ms - chosen_ms

    def trial(self, rt_ms: float, data: dict[str, Any], pause_ms: float = 500, **options: Any) -> Trial:
        """Records a trial that begins now, and moves the clock on. The options are `Recorder.trial`'s."""
        onset_ms, self.now_ms = self.now_ms, self.now_ms + rt_ms + pause_ms
        self.recorder.event(onset_ms, "trial_onset", trial=self.recorder.next_trial)
        return self.recorder.trial(onset_ms, onset_ms + rt_ms, data, **options)
