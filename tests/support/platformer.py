"""Levels, versions and key logs for the platformer's tests."""

from hypothesis import strategies as st

from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.levels import castle_text, parse_level
from experiment_protocols.tasks.platformer.versions import GAME_KEYS

CASTLE = parse_level(castle_text())
VERSIONS = load_protocol("platformer").settings("platformer").versions
ORIGINAL = VERSIONS["OG"]

# Small enough that random keys meet every kind of tile.
PLAYGROUND = parse_level("""
    ..........
    ..........
    .......E.P
    ##H#^^####
    ..H.......
    ..H.......
    ..H.......
    E.HS.#....
    ######^^##
""")

# The milliseconds since the last event, a key and an action.
typing = st.lists(
    st.tuples(st.floats(0, 400), st.sampled_from([*GAME_KEYS, "Q"]), st.sampled_from(["down", "up"])),
    min_size=10,
    max_size=80,
)


def timed(typed, start_ms=0.0):
    for gap_ms, key, action in typed:
        start_ms += gap_ms
        yield start_ms, key, action


def play_live(level, version, time_limit_s, keys, ticks=0):
    """A live game that has had these (time_ms, key, action) and run at least `ticks`."""
    game = Game(level, version, time_limit_s)
    for time_ms, key, action in keys:
        game.key(time_ms, key, action)
    game.advance_to(ticks)
    return game


def keys_of(log):
    return [(event.time_ms, event.key, event.action) for event in log.events]
