"""What the columns mean, a check of stored trials, a scripted player, and the main result."""

from collections.abc import Iterator

import numpy as np

from analysis.simulation.block import SimulatedBlock
from analysis.tables.definition import Column
from analysis.tables.session_data import BlockData
from analysis.task import TaskAnalysis
from participants_db.records import BlockRecord
from stroop.rules import KEYS, stimuli

EFFECT = "Stroop effect (ms)"


class StroopAnalysis(TaskAnalysis):
    differences = (EFFECT,)
    columns = (
        Column("word", "text", "The colour that the word named"),
        Column("ink", "text", "The colour of its letters"),
        Column("congruent", "flag", "The two were the same"),
        Column("answer", "text", "The colour that was answered; empty at a timeout"),
        Column("correct", "flag", "The answer was the ink"),
    )

    def simulate(self, simulation: SimulatedBlock) -> None:
        for stimulus in stimuli(simulation.block):
            answer = stimulus.word if simulation.rng.random() < 0.06 else stimulus.ink
            rt_ms = 400 + 90 * (stimulus.word != stimulus.ink) + simulation.rng.gamma(3, 70)
            simulation.trial(rt_ms, stimulus.data(answer) | {"key": KEYS[answer]})

    def verify(self, record: BlockRecord) -> Iterator[str]:
        answers = {key: colour for colour, key in KEYS.items()}
        for trial, stimulus in zip(record.trials, stimuli(record.block), strict=False):
            if not stimulus.data(answers.get(trial.data.get("key", ""))).items() <= trial.data.items():
                yield f"stroop trial {trial.trial} does not follow from its seed and its key"

    def outcomes(self, data: BlockData) -> dict[str, float]:
        trials = [trial.data for trial in data.record.trials]
        congruent, correct = (
            np.array([trial[key] for trial in trials], bool) for key in ("congruent", "correct")
        )
        timed = correct & ~np.isnan(data.plain_rt_ms)
        same, different = data.plain_rt_ms[timed & congruent], data.plain_rt_ms[timed & ~congruent]
        if not (len(same) and len(different)):
            return {}
        effect = np.median(different) - np.median(same)
        return {EFFECT: effect, "Accuracy": correct[data.analysed].mean()}
