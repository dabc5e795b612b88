import itertools

import numpy as np
import pytest

from experiment_protocols.tasks.platformer.levels import parse_level
from experiment_protocols.tasks.platformer.replay import first_mismatch, replay_game
from experiment_protocols.tasks.platformer.routes import direct_run
from experiment_protocols.tasks.platformer.scripted import log_of_buttons, play_scripted
from tests.support.platformer import CASTLE, ORIGINAL, PLAYGROUND, VERSIONS, keys_of, play_live


def games(name="OG", skill=0.5, practice=2, difficulty=None, count=120, seed=0):
    rng, version = np.random.default_rng(seed), VERSIONS[name]
    logs = (play_scripted(CASTLE, version, 300, skill, practice, rng, difficulty) for _ in range(count))
    return [replay_game(CASTLE, version, 300, log) for log in logs]


def mean_time(**settings):
    return np.mean([game.time_s for game in games(**settings)])


def test_a_direct_run_visits_700_to_1000_positions():
    log = log_of_buttons(CASTLE, ORIGINAL, 300, direct_run(CASTLE), np.random.default_rng(0))
    replay = replay_game(CASTLE, ORIGINAL, 300, log)
    assert (replay.outcome, replay.deaths, len(replay.ladder_jumps)) == ("won", 0, 0)
    assert 700 <= replay.unique_states <= 1000


@pytest.mark.parametrize("name", VERSIONS)
def test_a_scripted_log_is_what_a_live_game_stores_for_its_keys(name):
    log = play_scripted(CASTLE, VERSIONS[name], 300, 0.6, 1, np.random.default_rng(1))
    assert log.outcome is not None
    assert play_live(CASTLE, VERSIONS[name], 300, keys_of(log), 18_000).hand_over() == log


def test_a_seed_fixes_the_game():
    first, again, other = (games(count=1, seed=seed)[0].log for seed in (1, 1, 2))
    assert first == again != other


def test_keys_are_held_as_long_as_a_finger_would():
    events = [event for event in games(count=1)[0].log.events if event.key == "SPACE"]
    holds = [up.time_ms - down.time_ms for down, up in itertools.pairwise(events) if down.action == "down"]
    assert min(holds) > 30
    assert 60 < np.median(holds) < 200


def test_skill_practice_and_an_easy_version_each_save_time():
    assert mean_time(skill=0.9) < 0.8 * mean_time(skill=0.1)
    assert mean_time(practice=5) < 0.8 * mean_time(practice=0)
    assert mean_time(name="OG") < 0.9 * mean_time(name="NG")


def test_with_one_difficulty_the_versions_do_not_differ():
    assert len({mean_time(name=name, difficulty=0.0, count=5) for name in ("OG", "RG", "NG", "LG")}) == 1


def test_a_cohort_times_out_and_dies_about_as_often_as_the_thesis_s():
    rng, logs = np.random.default_rng(0), []
    for skill in rng.beta(2, 2, 100):
        for practice, name in enumerate(rng.permutation(list(VERSIONS)[:6])):
            logs.append(play_scripted(CASTLE, VERSIONS[name], 300, skill, practice, rng))
    assert 0.1 < np.mean([log.outcome == "timeout" for log in logs]) < 0.2
    assert 2.5 < np.mean([log.deaths for log in logs]) < 4.5


def test_false_princesses_lure_only_where_they_are_shown():
    ((x, y),) = (cell.feet for cell in CASTLE.find("F"))

    def visits(name):
        return sum((np.abs(game.path - (x, y)).max(axis=1) < 12).any() for game in games(name))

    assert visits("MG") > 0 == visits("OG")


def test_skilled_players_jump_from_ladders_and_others_hardly_do():
    def share(skill):
        return np.mean([len(game.ladder_jumps) >= 5 for game in games(skill=skill, practice=4)])

    assert share(0.3) < 0.1 < 0.4 < share(0.9)


def test_they_win_on_another_map_and_time_out_where_nobody_can():
    rng, walled = np.random.default_rng(0), parse_level(".#.\nS#P\n###")
    assert play_scripted(PLAYGROUND, ORIGINAL, 300, 0.9, 5, rng).outcome == "won"
    log = play_scripted(walled, ORIGINAL, 20, 0.9, 5, rng)
    assert (log.outcome, first_mismatch(walled, ORIGINAL, 20, log), direct_run(walled)) == (
        "timeout",
        None,
        [],
    )
