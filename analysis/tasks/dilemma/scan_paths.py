"""Measures of the looks at a game's payoffs that rest on how its table is built."""

import numpy as np

from analysis.gaze.aoi import AoiMeasures
from analysis.gaze.tracking import Floats
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS

C_ROW = ("Rs", "Ss", "Rc", "Tc")  # the payoffs that can follow the participant's C
IN_C_ROW = np.isin(PAYOFF_AOIS, C_ROW)
TRANSITION_CLASSES = {
    "within_cell": "Within a cell",
    "own_row": "Own, along a row",
    "own_column": "Own, down a column",
    "other_row": "The other's, along a row",
    "other_column": "The other's, down a column",
    "rest": "The rest",
}
_PAIRS = {
    "within_cell": ("Rs Rc", "Ss Tc", "Ts Sc", "Ps Pc"),
    "own_row": ("Rs Ss", "Ts Ps"),
    "own_column": ("Rs Ts", "Ss Ps"),
    "other_row": ("Rc Tc", "Sc Pc"),
    "other_column": ("Rc Sc", "Tc Pc"),
}


def transition_class(start: str, end: str) -> str:
    """Of a move between two payoffs, in either direction."""
    found = (name for name, pairs in _PAIRS.items() if any({start, end} == set(p.split()) for p in pairs))
    return next(found, "rest")


_CLASS_OF = np.array([[transition_class(start, end) for end in PAYOFF_AOIS] for start in PAYOFF_AOIS])


def transitions_by_class(measures: AoiMeasures) -> dict[str, Floats]:
    """Each trial's count of each class; NaN where it has no valid gaze."""
    between_payoffs = measures.transitions[:, : len(PAYOFF_AOIS), : len(PAYOFF_AOIS)]
    return {name: between_payoffs[:, name == _CLASS_OF].sum(axis=1) for name in TRANSITION_CLASSES}
