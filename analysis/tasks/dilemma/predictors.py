"""The circumstances of each choice, as columns of `dilemma_trials`."""

from dataclasses import replace

import numpy as np

from analysis.tables.definition import Column, TableDefinition, Values, as_parts
from analysis.tables.session_data import SessionData

_COLUMNS = (
    Column(
        "condition_name", "text", "The participant's levels of all factors together; empty without factors"
    ),
    Column("feedback_shown", "flag", "The block showed the other player's move after each round"),
    Column(
        "own_last",
        "flag",
        "The participant's move in the round before was C; empty in the first round of a block or supergame",
    ),
    Column("other_last", "flag", "The other player's was C; also empty where feedback was hidden"),
    Column(
        "advantage_of_c",
        "number",
        "What C pays more than D against a random move, (R + S - T - P) / 2, as a share of the range of the "
        "participant's four payoffs",
    ),
)


def with_predictors(trials: TableDefinition) -> TableDefinition:
    def derive(data: SessionData) -> list[Values]:
        condition = {"condition_name": data.session.protocol.condition_name or None}
        return [
            rounds | condition | _predictors(rounds, data.block(rounds["block"]).block.settings.feedback)
            for rounds in as_parts(trials.derive(data))
        ]

    return replace(trials, columns=(*trials.columns, *_COLUMNS), derive=derive)


def advantage(t: np.ndarray, r: np.ndarray, p: np.ndarray, s: np.ndarray) -> np.ndarray:
    """From −1, where D always pays the most and C the least, to 1."""
    return (r + s - t - p) / 2 / np.maximum(np.ptp([t, r, p, s], axis=0), 1)


def _predictors(rounds: Values, feedback: bool) -> Values:
    """After a timeout, the last move is the one that counted. A voided round leaves none."""
    first = np.array([period == 1 for period in rounds["period"]], bool)

    def last(moves: list[str | None]) -> np.ndarray:
        before = np.array([None, *(move and move == "C" for move in moves)][:-1], float)
        return np.where(first, np.nan, before)

    own = [
        chosen or default for chosen, default in zip(rounds["choice"], rounds["default_choice"], strict=True)
    ]
    return {
        "feedback_shown": feedback,
        "own_last": last(own),
        "other_last": last(rounds["opponent_choice"] if feedback else [None] * len(own)),
        "advantage_of_c": advantage(
            *(np.array(rounds[f"payoff_{letter}"], float) for letter in "trps")
        ).round(6),
    }
