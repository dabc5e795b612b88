# ruff: noqa: E402
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

gymnasium = pytest.importorskip("gymnasium", reason="needs the extra `agents`")

from gymnasium.utils.env_checker import check_env

from analysis.agents import rewards
from analysis.agents.environment import cameras
from analysis.agents.environment.levels import MINI_GAMES
from analysis.agents.environment.stepping import ACTION_KEYS
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.game import Game, first_moment_of

NAME = "analysis.agents:Playlab/Platformer-v0"
VERSIONS = ("OG", "RG", "MG", "NG", "NRG", "LG", "IG", "AG", "SG", "TG")
NOTHING, W, A, S, D, SPACE = range(6)
LUMA = np.array([0.299, 0.587, 0.114])


def make(**options):
    return gymnasium.make(NAME, **options)


def random_actions(seed, *shape):
    """Each is held for a while, so that the player gets somewhere."""
    return np.repeat(np.random.default_rng(seed).integers(10, size=shape), 3, axis=0)


def states_of(env, actions):
    return [env.step(action)[4]["state"].tolist() for action in actions]


@pytest.mark.parametrize(
    "options",
    [
        *({"observation": kind} for kind in ("crop", "screen", "tiles", "state")),
        *({"level": name} for name in MINI_GAMES),
        {"version": "TG", "observation": "tiles"},
        {"hazards": False, "random_starts": True, "sticky": 0.25, "repeat": 4},
    ],
    ids=str,
)
def test_passes_gymnasiums_checker_without_a_warning(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(render_mode="rgb_array", **options))


def test_shows_84_by_84_grey_pixels_and_renders_height_by_width():
    env = make(render_mode="rgb_array")
    observation, _ = env.reset(seed=1)
    assert (observation.shape, observation.dtype) == ((84, 84), np.uint8)
    assert env.render().shape == (env.config.level.height, env.config.level.width, 3)


def test_needs_neither_jax_nor_a_window():
    script = (
        f"import gymnasium, sys; env = gymnasium.make({NAME!r}, render_mode='rgb_array'); env.reset();"
        "env.render(); print({'jax', 'optax', 'pygame', 'psychopy', 'pyglet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_crop_is_exactly_the_participants_picture_around_the_player(version):
    env = make(version=version, render_mode="rgb_array", random_starts=True, repeat=4, death_ends=False)
    scene = scene_of(env.config.level, env.config.version)
    for start in range(10):
        env.reset(seed=start, options={"start": start})
        for action in random_actions(start, 4):
            observation, *_, info = env.step(action)
        _, left, top = scene.figures(info["state"])[-1]
        whole = np.pad(env.render() @ LUMA, 42)
        assert np.abs(observation - whole[top + 16 :, left + 16 :][:84, :84]).max() < 0.501


@pytest.mark.parametrize("shrink", [1, 3, 5, 8])
def test_the_scaled_screen_is_the_mean_of_each_block(shrink):
    env = make(observation="screen", shrink=shrink, render_mode="rgb_array", random_starts=True)
    for start in range(10):
        env.reset(options={"start": start})
        saved = env.save()
        saved[physics.REMOVED] = start
        observation, _ = env.restore(saved)
        rows, columns = (side // shrink for side in env.render().shape[:2])
        grey = (env.render() @ LUMA)[: rows * shrink, : columns * shrink]
        errors = np.abs(
            observation[:rows, :columns] - grey.reshape(rows, shrink, columns, shrink).mean((1, 3))
        )
        assert errors.max() < 25  # a sprite that covers part of a block is blended with its mean
        assert np.mean(errors > 0.501) < 0.03


def test_a_shrunk_crop_follows_the_player_pixel_by_pixel():
    small, large = make(size=48, shrink=4), make(size=192)
    small.reset(), large.reset()
    for _ in range(12):
        means = large.step(A)[0].reshape(48, 4, 48, 4).mean((1, 3))
        errors = np.abs(small.step(A)[0] - means)
        assert errors.max() < 12
        assert np.mean(errors > 1) < 0.03


def test_tiles_show_what_the_version_shows():
    def count(version, kind):
        return np.sum(make(version=version, observation="tiles").reset()[0] == kind)

    assert (count("OG", cameras.PRINCESS), count("MG", cameras.PRINCESS)) == (1, 3)
    assert count("OG", cameras.LADDER) > 0 == count("LG", cameras.LADDER)
    assert count("OG", cameras.PLAYER) == 1


@settings(max_examples=20, deadline=None)
@given(st.sampled_from(VERSIONS), st.integers(0, 1000))
def test_an_agents_keys_do_what_a_participants_keys_do(version, seed):
    env = make(version=version, death_ends=False, observation="state")
    env.reset()
    game = Game(env.config.level, env.config.version, 300)
    for tick, action in enumerate(np.repeat(random_actions(seed, 20), 5)):
        for key in ("W", "A", "S", "D", "SPACE"):
            game.key(first_moment_of(tick), key, "down" if key in ACTION_KEYS[action] else "up")
        game.advance_to(tick + 1)
        assert env.step(action)[4]["state"].tolist() == game.state.tolist()


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 1000))
def test_a_seed_and_a_restore_each_give_the_same_states_again(seed):
    env, actions = make(sticky=0.5, random_starts=True, death_ends=False), random_actions(seed, 30)
    env.reset(seed=seed)
    first = states_of(env, actions)
    saved, later = env.save(), states_of(env, actions)
    env.reset(seed=seed)
    assert states_of(env, actions) == first
    states_of(env, actions[::-1])
    env.restore(saved)
    assert states_of(env, actions) == later


def test_sticky_actions_keep_the_last_keys_as_often_as_asked():
    env = gymnasium.make_vec(NAME, 2000, sticky=0.25, observation="state")
    start = env.reset(seed=1)[0][:, physics.X]
    assert np.mean(env.step(np.full(2000, A))[0][:, physics.X] == start) == pytest.approx(0.25, abs=0.03)


def test_two_environments_share_nothing_and_an_observation_never_changes():
    one, other = make(), make()
    seen, info = one.reset(seed=1)
    kept = seen.copy(), info["state"].copy()
    other.reset(seed=1)
    states_of(other, [A] * 30)
    assert np.array_equal(one.step(NOTHING)[0], kept[0])
    assert not np.array_equal(one.step(A)[0], kept[0])
    assert np.array_equal(seen, kept[0])
    assert np.array_equal(info["state"], kept[1])


def last_step(env, action):
    env.reset(seed=1)
    while not any((result := env.step(action))[2:4]):
        pass
    return result[1:4]


def test_a_death_or_the_princess_terminates_and_the_time_limit_truncates():
    assert last_step(make(level="princess"), A) == (0, True, False)
    assert last_step(make(level="pit"), D) == (0, True, False)
    assert last_step(make(level="pit", death_ends=False, time_limit_s=5), D) == (0, False, True)
    assert last_step(make(level="pit", hazards=False, time_limit_s=5), D) == (0, False, True)


def test_the_ten_starts_differ_and_are_safe_with_or_without_hazards():
    env = gymnasium.make_vec(NAME, 10, random_starts=True, observation="state", repeat=60)
    places = env.reset(options={"start": np.arange(10)})[0][:, :2]
    assert len(np.unique(places, axis=0)) == 10
    assert tuple(places[0]) == env.config.level.start
    assert np.array_equal(env.step(np.zeros(10, int))[0][:, :2], places)
    assert np.array_equal(make(random_starts=True, hazards=False).config.starts, env.config.starts)


def test_the_native_vector_matches_gymnasiums_own_across_resets_and_rewards():
    options = {"level": "pit", "repeat": 6, "time_limit_s": 3}
    terms = rewards.ending(), rewards.passing(40, 60), rewards.jumping(0.1)
    native = rewards.VectorRewarded(gymnasium.make_vec(NAME, 8, **options), *terms)
    looped = gymnasium.vector.SyncVectorEnv([lambda: rewards.Rewarded(make(**options), *terms)] * 8)
    assert np.array_equal(native.reset(seed=1)[0], looped.reset(seed=1)[0])
    endings = np.zeros(2)
    for actions in random_actions(1, 100, 8):
        ours, theirs = native.step(actions), looped.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        endings += ours[2].sum(), ours[3].sum()
    assert endings.all()


def test_rewards_by_hand():
    def total(level, actions, *terms):
        env = rewards.Rewarded(make(level=level, death_ends=False, repeat=4), *terms)
        env.reset()
        return sum(env.step(action)[1] for action in actions)

    assert last_step(rewards.Rewarded(make(level="princess"), rewards.ending()), A)[0] == 1
    assert 0.9 < last_step(rewards.Rewarded(make(level="princess"), rewards.ending(haste=0.001)), A)[0] < 0.99
    assert total("pit", [D] * 20, rewards.ending()) == -1  # once, however long the dying takes
    assert total("ladder", [D] * 6 + [W] * 3, rewards.climbing(1)) == 3
    assert total("pit", [D] * 6, rewards.passing(42, 60)) == 1
    assert total("pit", [D] * 6 + [A] * 7, rewards.passing(42, 60)) == 0
    change = rewards.frame_change(make(level="ladder", observation="screen").config.camera, 1)
    assert total("ladder", [NOTHING] * 5, change) == 0 < total("ladder", [SPACE] * 5, change)


@pytest.mark.parametrize(
    "options",
    [
        {"version": "XX"},
        {"level": "moon"},
        {"observation": "rgb"},
        {"size": 8},
        {"repeat": 0},
        {"stiky": 0.1},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(PlaylabError, match=next(iter(options))):
        make(**options)


def test_misuse_is_refused_before_it_reaches_compiled_code():
    env, vector = make(), gymnasium.make_vec(NAME, 2)
    for unstarted, action in ((env, 0), (vector, [0, 0])):
        with pytest.raises(gymnasium.error.ResetNeeded):
            unstarted.step(action)
        unstarted.reset()
    for started, action in (
        (env, 10),
        (env, -1),
        (env, 1.5),
        (vector, [0, 10]),
        (vector, [0]),
        (vector, [0.5, 1]),
    ):
        with pytest.raises(gymnasium.error.InvalidAction):
            started.step(action)
    with pytest.raises(PlaylabError, match="random_starts"):
        env.reset(options={"start": 3})
    for field in (physics.X, physics.Y, physics.TIMER, physics.START_X, physics.START_Y):
        foreign = env.save()
        foreign[field] = 10**6
        with pytest.raises(PlaylabError, match="not a saved state"):
            env.restore(foreign)
