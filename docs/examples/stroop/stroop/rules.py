"""The settings, and the trials that follow from them and a seed."""

from typing import NamedTuple

from pydantic import Field

from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.task import Task, TaskSettings
from experiment_protocols.seeds import shuffled

KEYS = {"red": "R", "green": "G", "blue": "B"}


class StroopSettings(TaskSettings):
    repeats: int = Field(default=4, ge=1, le=100)  # of twelve trials, half of them congruent
    fixation_s: float = Field(default=0.5, gt=0, le=5)
    deadline_s: float = Field(default=3, ge=0, le=60)


class Stimulus(NamedTuple):
    word: str
    ink: str

    def data(self, answer: str | None) -> dict[str, object]:
        """What a trial stores."""
        congruent = self.word == self.ink
        return {**self._asdict(), "congruent": congruent, "answer": answer, "correct": answer == self.ink}


def stimuli(block: AssignedBlock) -> list[Stimulus]:
    pairs = [Stimulus(word, ink) for word in KEYS for ink in KEYS for _ in range(1 + (word == ink))]
    return shuffled(pairs * block.settings.repeats, block.seed, "order")


class Stroop(Task):
    description = "Naming the ink of colour words by key"
    settings_type = StroopSettings

    def trial_count(self, block: AssignedBlock) -> int:
        return len(stimuli(block))
