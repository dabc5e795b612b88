"""The dilemma's decisions."""

from dataclasses import replace

import numpy as np

from analysis.tables.answers import answer_column, typed_answer
from analysis.tables.definition import (
    BLOCK,
    PARTICIPANT,
    TRAINING,
    TRIAL,
    Column,
    Scope,
    TableDefinition,
    Values,
)
from analysis.tables.participants import KIND, STATUS, WORDING, settings_column
from analysis.tables.session_data import BlockData, SessionData
from analysis.tables.trials import (
    EARLY_PRESSES,
    FEEDBACK_DELAY,
    LAYOUT,
    ONSET,
    RT,
    SHOWN_AGAIN,
    TIMED_OUT,
    trial_values,
)
from analysis.tasks.dilemma import pairs
from experiment_protocols.protocol.forms import Item
from experiment_protocols.tasks.dilemma.games import GAME_CLASSES
from experiment_protocols.tasks.dilemma.match import Round
from experiment_protocols.tasks.dilemma.plan import orientations, plan_of

MOVES = {"C": "Cooperate", "D": "Defect"}
QUESTION_PREFIX = "q_"
_PAYOFFS = {"T": "temptation", "R": "reward", "P": "punishment", "S": "sucker's"}
AOI_LABELS = {
    **{f"{letter}s": f"Own {name} payoff" for letter, name in _PAYOFFS.items()},
    **{f"{letter}c": f"Other player's {name} payoff" for letter, name in _PAYOFFS.items()},
    "feedback": "Feedback panel",
    "move_1": "Button of the top row",
    "move_2": "Button of the bottom row",
    "total_money": "Running money",
    "total_points": "Running points",
    "history": "History of the supergame",
}
_CELLS = {
    "t": "Temptation: for defecting against a cooperator",
    "r": "Reward: for cooperating with a cooperator",
    "p": "Punishment: for defecting against a defector",
    "s": "Sucker's payoff: for cooperating with a defector",
}
_COLUMNS = (
    PARTICIPANT,
    TRIAL,
    TRAINING,
    *(Column(f"payoff_{letter}", "integer", meaning, "points") for letter, meaning in _CELLS.items()),
    Column(
        "ci", "number", "The cooperation index, (R - P) / (T - S); empty unless the game is a true dilemma"
    ),
    Column("choice", "text", "The participant's move; empty at a timeout", labels=MOVES),
    Column("label", "integer", "The row that was chosen: 1 is the top one"),
    Column(
        "opponent_choice",
        "text",
        "The other player's move; empty where a timeout left none",
        labels=MOVES,
    ),
    Column("points", "integer", "The participant's payoff in this round", "points"),
    Column("opponent_points", "integer", "The other player's payoff in this round", "points"),
    Column("total_points", "integer", "The participant's paid points from all rounds so far", "points"),
    RT,
    ONSET,
    Column("choice_ms", "number", "When the response or the deadline came, on the session's clock", "ms"),
    SHOWN_AGAIN,
    settings_column("dilemma"),
    KIND,
    STATUS,
    WORDING,
    BLOCK,
    Column("cooperated", "flag", "The participant chose C; empty at a timeout"),
    *(
        Column(f"payoff_{letter}_other", "integer", f"The other player's {letter.upper()}", "points")
        for letter in _CELLS
    ),
    Column("game_class", "text", "The class of the game, or the lab's own name for it", labels=GAME_CLASSES),
    Column("paid", "flag", "The round's points count towards the payment"),
    TIMED_OUT,
    Column(
        "default_choice", "text", "The move that counted for the participant after a timeout", labels=MOVES
    ),
    EARLY_PRESSES,
    FEEDBACK_DELAY,
    Column("supergame", "integer", "The supergame, from 1 in each block"),
    Column("period", "integer", "The round's place in its supergame, from 1"),
    pairs.PARTNER,
    pairs.GROUP,
    Column("cooperation_row", "integer", "The row of the participant's C: 1 is the top one"),
    Column("cooperation_column", "integer", "The column of the other player's C: 1 is the left one"),
    Column("own_side", "text", "The side of each cell with the participant's own payoff: left or right"),
    LAYOUT,
    pairs.SUBSTITUTE,
    pairs.CLOCK_OFFSET,
    pairs.CLOCK_ERROR,
)


def dilemma_trials(scope: Scope) -> TableDefinition:
    asked: dict[str, list[Item]] = {}
    for item in (item for block in scope.blocks_of("dilemma") for item in block.settings.questions):
        asked.setdefault(item.id, []).append(item)
    questions = {
        name: replace(answer_column(items), name=QUESTION_PREFIX + name) for name, items in asked.items()
    }
    codes = pairs.codes_by_uid(scope)

    def rows(data: SessionData) -> list[Values]:
        parts, earlier_points = [], 0
        for block in data.blocks_of("dilemma"):
            given = {(answer.trial, answer.item): answer.value for answer in block.record.answers}
            answers = {
                column.name: [
                    typed_answer(given.get((trial.trial, name)), column) for trial in block.record.trials
                ]
                for name, column in questions.items()
            }
            totals = earlier_points + block.trials["paid_points"].cumsum()
            earlier_points += block.trials["paid_points"].sum()
            own = round_values(block) | pairs.pair_values(block, codes) | {"total_points": totals}
            parts.append(trial_values(block) | own | answers)
        return parts

    return TableDefinition(
        "dilemma_trials", "One row a round of a 2 x 2 game", (*_COLUMNS, *questions.values()), rows
    )


def round_values(data: BlockData) -> Values:
    """A list or an array for each of the dilemma's own columns."""
    if "rounds" not in data.cache:
        data.cache["rounds"] = _round_values(data)
    return data.cache["rounds"]


def _round_values(data: BlockData) -> Values:
    block, trials = data.block, data.record.trials
    plan, places = (
        plan_of(block)[: len(trials)],
        orientations(block.settings, block.levels),
    )
    stored = {name: [trial.data.get(name) for trial in trials] for name in Round._fields}
    choices = [None if trial.timed_out else trial.data["choice"] for trial in trials]
    return stored | {
        **{
            f"payoff_{letter}_other": [getattr(each.game.other, letter) for each in plan] for letter in _CELLS
        },
        **{name: [getattr(each, name) for each in plan] for name in ("paid", "supergame", "period")},
        "ci": np.array([each.game.ci for each in plan], float),
        "game_class": [each.game.game_class for each in plan],
        "choice": choices,
        "cooperated": np.array([choice and choice == "C" for choice in choices], float),
        "default_choice": [trial.data["choice"] if trial.timed_out else None for trial in trials],
        "choice_ms": data.trials["end_ms"],
        "cooperation_row": [places[each.layout].cooperation_row for each in plan],
        "cooperation_column": [places[each.layout].cooperation_column for each in plan],
        "own_side": ["right" if places[each.layout].own_on_right else "left" for each in plan],
    }
