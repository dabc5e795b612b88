import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import KeyEvent, tick_at
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.game import Game, first_moment_of
from experiment_protocols.tasks.platformer.replay import first_mismatch
from tests.support.platformer import CASTLE, ORIGINAL, PLAYGROUND, VERSIONS, play_live, timed, typing


def joined(first, second):
    return dataclasses.replace(
        second, events=first.events + second.events, checkpoints=first.checkpoints + second.checkpoints
    )


@pytest.mark.parametrize(
    ("version", "key", "moved"),
    [
        ("OG", "D", (1, 0)),
        ("OG", "A", (-1, 0)),
        ("OG", "SPACE", (0, -2)),
        ("RG", "D", (-1, 0)),
        ("OG", "Q", (0, 0)),
    ],
)
def test_a_tap_shorter_than_a_tick_is_logged_and_acts(version, key, moved):
    game = play_live(CASTLE, VERSIONS[version], 300, [(20.25, key, "down"), (22.5, key, "up")], ticks=2)
    assert tuple(game.state[:2] - CASTLE.start) == moved
    assert game.hand_over().events == [KeyEvent(20.25, 1, key, "down"), KeyEvent(22.5, 1, key, "up")]


def test_repeats_and_stray_releases_are_dropped():
    keys = [(1, "SPACE", "up"), (2, "D", "down"), (3, "D", "down"), (4, "D", "up")]
    assert [event.time_ms for event in play_live(CASTLE, ORIGINAL, 300, keys).hand_over().events] == [2, 4]


def test_the_game_ends_at_its_limit_and_takes_no_more_keys():
    log = play_live(CASTLE, ORIGINAL, 2, [(2000.0, "D", "down")], ticks=500).hand_over()
    assert (log.ticks, log.outcome, log.events) == (120, "timeout", [])
    assert [checkpoint.tick for checkpoint in log.checkpoints] == [60, 120]


def test_every_tick_of_an_hour_holds_its_first_moment():
    assert all(tick_at(first_moment_of(tick)) == tick for tick in range(3600 * 60))


@given(typing, st.integers(1, 40))
def test_the_pace_of_frames_and_hand_overs_changes_nothing(typed, ticks_a_frame):
    game = Game(PLAYGROUND, ORIGINAL, 20)
    log = game.hand_over()
    for time_ms, key, action in timed(typed):
        for tick in range(game.ticks, tick_at(time_ms), ticks_a_frame):
            game.advance_to(tick)
            log = joined(log, game.hand_over())
        game.key(time_ms, key, action)
    assert joined(log, game.hand_over()) == play_live(PLAYGROUND, ORIGINAL, 20, timed(typed)).hand_over()


@given(typing, st.integers(0, 600), typing)
def test_a_resumed_game_goes_on_with_the_time_left_and_verifies(before, ticks, after):
    first = play_live(PLAYGROUND, ORIGINAL, 20, timed(before), ticks)
    stored = first.hand_over()
    game = Game.resume(PLAYGROUND, ORIGINAL, 20, stored)
    assert (game.state.tolist(), game.ticks) == (first.state.tolist(), stored.ticks)
    for event in timed(after, game.time_ms):
        game.key(*event)
    game.advance_to(9999)
    whole = joined(stored, game.hand_over())
    assert whole.outcome == "won" or whole.ticks == 1200
    assert first_mismatch(PLAYGROUND, ORIGINAL, 20, whole) is None


def test_a_resume_releases_the_held_keys():
    stored = play_live(CASTLE, ORIGINAL, 300, [(5, "A", "down")], ticks=30).hand_over()
    game = Game.resume(CASTLE, ORIGINAL, 300, stored)
    x = game.state[physics.X]
    game.advance_to(60)
    assert game.state[physics.X] == x
    assert game.hand_over().events == [KeyEvent(500.0, 30, "A", "up")]


def test_a_damaged_log_is_not_resumed():
    stored = play_live(CASTLE, ORIGINAL, 300, [(5, "A", "down")], ticks=30).hand_over()
    with pytest.raises(PlaylabError, match="does not match"):
        Game.resume(CASTLE, ORIGINAL, 300, dataclasses.replace(stored, events=[]))
