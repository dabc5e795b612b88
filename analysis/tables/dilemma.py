"""The dilemma's decisions, and where its boxes were."""

from collections import Counter

from analysis.tables.definition import TRIAL, Column, Values, by_column, table
from analysis.tables.fingerprints import fingerprint
from analysis.tables.participants import KIND, SETTINGS, STATUS
from analysis.tables.session_data import SessionData

MOVES = {"C": "Cooperate", "D": "Defect"}
_PAYOFFS = {"T": "temptation", "R": "reward", "P": "punishment", "S": "sucker's"}
AOI_LABELS = {
    **{f"{letter}s": f"Own {name} payoff" for letter, name in _PAYOFFS.items()},
    **{f"{letter}c": f"Computer's {name} payoff" for letter, name in _PAYOFFS.items()},
    "move_1": "Button 1",
    "move_2": "Button 2",
    "feedback": "Feedback panel",
    "total_points": "Running points",
    "total_money": "Running money",
}
AOI = Column("aoi", "text", "The area of interest", labels=AOI_LABELS)
TRAINING = Column("training", "flag", "A training game, to be left out of analyses")


@table(
    "dilemma_trials",
    "One row a decision in the dilemma",
    TRIAL,
    TRAINING,
    Column("payoff_t", "integer", "Temptation: for defecting against a cooperator", "points"),
    Column("payoff_r", "integer", "Reward: for cooperating with a cooperator", "points"),
    Column("payoff_p", "integer", "Punishment: for defecting against a defector", "points"),
    Column("payoff_s", "integer", "Sucker's payoff: for cooperating with a defector", "points"),
    Column("ci", "number", "The cooperation index, (R - P) / (T - S)"),
    Column("choice", "text", "The participant's move", labels=MOVES),
    Column("label", "integer", "The button that was clicked, 1 or 2"),
    Column("opponent_choice", "text", "The computer's move", labels=MOVES),
    Column("points", "integer", "The participant's payoff in this game", "points"),
    Column("opponent_points", "integer", "The computer's payoff in this game", "points"),
    Column("total_points", "integer", "The participant's paid points after this game", "points"),
    Column(
        "rt_ms", "number", "Response time, from the game's last onset to the click; empty for a model", "ms"
    ),
    Column("onset_ms", "number", "When the game was last shown, on the session's clock", "ms"),
    Column("choice_ms", "number", "When the click came, on the session's clock", "ms"),
    Column("shown_again", "flag", "The game had been seen before a pause or an interruption"),
    SETTINGS["dilemma"],
    KIND,
    STATUS,
)
def dilemma_trials(data: SessionData) -> Values | None:
    if not data.outline.trials:
        return None
    onsets = Counter(event.data["trial"] for event in data.outline.named("trial_onset"))
    return data.trials | {
        "shown_again": [onsets[trial] > 1 for trial in data.trials["trial"].tolist()],
        "dilemma_settings": fingerprint(data.session, "dilemma"),
        "kind": data.session.kind,
        "status": data.session.status,
    }


@table(
    "aois",
    "One row for each area of interest on a participant's screen",
    AOI,
    Column("left", "integer", "Its left edge, from the screen's left", "px"),
    Column("top", "integer", "Its top edge, from the screen's top", "px"),
    Column("width", "integer", "Its width", "px"),
    Column("height", "integer", "Its height", "px"),
)
def aois(data: SessionData) -> Values | None:
    return by_column([{"aoi": name, **box._asdict()} for name, box in data.aois.items()])
