import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.key_log import Checkpoint, GameLog, KeyEvent, tick_at
from experiment_protocols.tasks.platformer.replay import first_mismatch, replay_game
from tests.support.platformer import CASTLE, ORIGINAL, PLAYGROUND, VERSIONS, keys_of, play_live, timed, typing


def recorded():
    """A simulated game of the castle, stored under rules version 1. It must replay for ever."""
    stored = json.loads(Path(__file__).with_name("recorded_game.json").read_text(encoding="utf-8"))
    events, checkpoints = stored.pop("events"), stored.pop("checkpoints")
    return GameLog([KeyEvent(*row) for row in events], [Checkpoint(*row) for row in checkpoints], **stored)


def mismatch(log, version=ORIGINAL):
    return first_mismatch(CASTLE, version, 300, log)


def test_the_recorded_game_replays_plain_and_compiled():
    log = recorded()
    assert mismatch(log) is None
    assert play_live(CASTLE, ORIGINAL, 300, keys_of(log), log.ticks).hand_over() == log
    replay = replay_game(CASTLE, ORIGINAL, 300, log)
    assert (replay.outcome, replay.deaths, replay.time_s) == ("won", log.deaths, log.ticks / 60)
    assert len(replay.path) == log.ticks + 1
    assert replay.unique_states == len({(x // 4, y // 4) for x, y in replay.path.tolist()})


@given(typing, st.sampled_from(list(VERSIONS.values())), st.integers(0, 700))
def test_compiled_replay_agrees_with_plain_play(typed, version, ticks):
    game = play_live(PLAYGROUND, version, 10, timed(typed), ticks)
    log = game.hand_over()
    replay = replay_game(PLAYGROUND, version, 10, GameLog(log.events, ticks=log.ticks))
    assert replay.log == log
    assert np.array_equal(replay.states[-1], game.state)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda event: [event._replace(key="Q")],
        lambda event: [event._replace(action="up" if event.action == "down" else "down")],
        lambda event: [event._replace(tick=event.tick + 1)],
        lambda event: [event._replace(time_ms=event.time_ms + 0.001)],
        lambda event: [event._replace(time_ms=math.nan)],
        lambda event: [event._replace(time_ms=event.time_ms + 17, tick=tick_at(event.time_ms + 17))],
        lambda event: [],
        lambda event: [event, event._replace(key="F1")],
    ],
)
def test_a_change_to_any_event_is_found(tamper):
    log = recorded()
    for i, event in enumerate(log.events):
        assert mismatch(
            dataclasses.replace(log, events=[*log.events[:i], *tamper(event), *log.events[i + 1 :]])
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: {"deaths": 0}, "deaths stored as 0"),
        (lambda log: {"outcome": "timeout"}, "outcome stored as timeout, but the replay gives won"),
        (lambda log: {"ticks": log.ticks + 1}, "ticks stored as"),
        (lambda log: {"ticks": log.ticks - 1}, "outcome stored as won"),
        (lambda log: {"ticks": -5}, "after the game's last tick"),
        (lambda log: {"digest": 1}, "last second"),
        (lambda log: {"checkpoints": log.checkpoints[1:]}, "checkpoint for tick 60 is missing"),
        (lambda log: {"checkpoints": [*log.checkpoints, Checkpoint(99999, 1)]}, "the replay ends at"),
    ],
)
def test_a_changed_result_is_named(change, message):
    log = recorded()
    assert message in mismatch(dataclasses.replace(log, **change(log)))


def test_the_first_wrong_second_is_named():
    log = recorded()
    second = log.events[0].tick // 60
    assert f"between ticks {second * 60} and {second * 60 + 60}" in mismatch(log, VERSIONS["RG"])
