"""The platformer's games, measured by replaying their keys."""

import numpy as np

from analysis.tables.definition import Coded, Column, Values, by_column, table
from analysis.tables.fingerprints import fingerprint
from analysis.tables.participants import SETTINGS
from analysis.tables.session_data import SessionData
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND, KeyEvent

GAME = Column("game", "text", "The version of the game, by its name in the protocol")
MEASURES = (
    Column("time_s", "number", "Finishing time, or the limit at a timeout; empty if left unfinished", "s"),
    Column("success", "flag", "The princess was reached; empty if the game was left unfinished"),
    Column("deaths", "integer", "Deaths by fire or an enemy"),
    Column("unique_states", "integer", "Different positions visited, on a grid of 4 x 4 level pixels"),
)
POSITION = Column("position", "integer", "The game's place in the participant's order, from 1")


@table(
    "platformer_games",
    "One row for each platformer game that was started",
    GAME,
    POSITION,
    *MEASURES,
    Column("interrupted", "flag", "The session stopped during this game, whether or not it was resumed"),
    Column("played_s", "number", "The time played so far, also in an unfinished game", "s"),
    Column("key_presses", "integer", "Keys pressed"),
    Column("ladder_jumps", "integer", "Jumps off a ladder"),
    Column("started_ms", "number", "When the game began, on the session's clock", "ms"),
    Column("verified", "flag", "The replay agrees with what was stored during play"),
    SETTINGS["platformer"],
)
def platformer_games(data: SessionData) -> Values | None:
    settings = {"platformer_settings": fingerprint(data.session, "platformer")}
    return by_column([result | settings for result in data.results])


@table(
    "keystrokes",
    "One row for each key going down or up. A key still held at a game's end has no up",
    GAME,
    Column("time_ms", "number", "On the game's clock, which starts at 0 and stands still in pauses", "ms"),
    Column("tick", "integer", "The step of the physics in which the key acts", f"1/{TICKS_PER_SECOND} s"),
    Column("key", "text", "The US name of the physical key"),
    Column("action", "text", "What the key did", labels={"down": "Pressed", "up": "Released"}),
)
def keystrokes(data: SessionData) -> Values | None:
    if not data.games:
        return None
    counts, names = [len(game.keys) for game in data.games], [game.game for game in data.games]
    keys = {name: np.concatenate([game.keys[name] for game in data.games]) for name in KeyEvent._fields}
    return {"game": Coded(np.arange(len(names)).repeat(counts), names), **keys}
