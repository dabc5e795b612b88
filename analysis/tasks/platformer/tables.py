"""The platformer's games, measured by replaying their keys."""

from typing import TYPE_CHECKING

from analysis.tables.definition import BLOCK, Column, Values, by_column, table
from analysis.tables.participants import WORDING, settings_column
from analysis.tables.session_data import BlockData, SessionData
from experiment_protocols.key_log import TICKS_PER_SECOND, KeyEvent
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint
from participants_db.records import GameRecord

if TYPE_CHECKING:
    from experiment_protocols.tasks.platformer.replay import Replay

GAME = Column("game", "text", "The version of the game, by its name in the protocol")
MEASURES = (
    Column("time_s", "number", "Finishing time, or the limit at a timeout; empty if left unfinished", "s"),
    Column("success", "flag", "The princess was reached; empty if the game was left unfinished"),
    Column("deaths", "integer", "Deaths by fire or an enemy"),
    Column("unique_states", "integer", "Different positions visited, on a grid of 4 x 4 level pixels"),
)
POSITION = Column("position", "integer", "The game's place in its block's order, from 1")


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
    settings_column("platformer"),
    WORDING,
    BLOCK,
    Column("points", "integer", "The bonus for winning it", "points"),
)
def platformer_games(data: SessionData) -> Values | None:
    protocol = data.session.protocol
    origin = {
        "platformer_settings": fingerprint(protocol, "platformer"),
        "wording": wording_fingerprint(protocol),
    }
    return by_column([result | origin for block in data.blocks_of("platformer") for result in results(block)])


@table(
    "keystrokes",
    "One row for each key going down or up. A key still held at a game's end has no up",
    GAME,
    Column("time_ms", "number", "On the game's clock, which starts at 0 and stands still in pauses", "ms"),
    Column("tick", "integer", "The step of the physics in which the key acts", f"1/{TICKS_PER_SECOND} s"),
    Column("key", "text", "The US name of the physical key"),
    Column("action", "text", "What the key did", labels={"down": "Pressed", "up": "Released"}),
    BLOCK,
    bulky=True,
)
def keystrokes(data: SessionData) -> list[Values]:
    return [
        dict(zip(KeyEvent._fields, zip(*game.log.events, strict=True), strict=True))
        | {"game": game.game, "block": game.block}
        for game in data.games
        if game.log.events and data.session.protocol.blocks[game.block].task == "platformer"
    ]


def replay(data: BlockData, game: GameRecord) -> "Replay":
    from experiment_protocols.tasks.platformer.replay import replay_game  # numba is slow to import

    settings = data.block.settings
    return replay_game(settings.level, settings.versions[game.game], settings.time_limit_s, game.log)


def results(data: BlockData) -> list[Values]:
    """A row of the table platformer_games for each game."""
    if "results" not in data.cache:
        data.cache["results"] = [_result(data, game, place) for place, game in enumerate(data.games, 1)]
    return data.cache["results"]


def _result(data: BlockData, game: GameRecord, position: int) -> Values:
    replayed = replay(data, game)
    ended = replayed.outcome is not None
    return {
        "game": game.game,
        "position": position,
        "time_s": replayed.time_s if ended else None,
        "success": replayed.outcome == "won" if ended else None,
        "deaths": replayed.deaths,
        "unique_states": replayed.unique_states,
        "interrupted": game.interruptions > 0 or not (ended or data.session.progress == "running"),
        "played_s": replayed.time_s,
        "key_presses": sum(event.action == "down" for event in game.log.events),
        "ladder_jumps": len(replayed.ladder_jumps),
        "started_ms": game.started_ms,
        "verified": replayed.log == game.log,
        "block": game.block,
        "points": game.paid_points,
    }
