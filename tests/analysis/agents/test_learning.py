import numpy as np
import pytest

pytest.importorskip("gymnasium", reason="needs the extra `agents`")
pytest.importorskip("optax", reason="needs the extra `agents`")

import jax

from analysis.agents import rewards
from analysis.agents.environment.frame_stacks import draw_stacks
from analysis.agents.environment.stepping import ACTIONS
from analysis.agents.learning.ddqn import Batch, Ddqn, Evaluation, double_q_target
from analysis.agents.learning.episodes import play
from analysis.agents.learning.explorer import Archive
from analysis.agents.learning.network import filter_outputs, forward, new_network
from analysis.agents.learning.policy import select_actions
from analysis.agents.learning.scales import SCALES
from analysis.agents.training import checkpoints, recipes
from analysis.agents.training.planning import Planner
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics
from tests.support.agents import tiny_protocol


def new_training(folder, scale="default", **changes):
    folder.mkdir(exist_ok=True)
    job = Planner(tiny_protocol(folder).settings("platformer"), scale).request("crop", "OG", 1).job
    job = job.model_copy(update={"scale": job.scale.model_copy(update=changes)})
    return recipes.Training(job, checkpoints.Checkpoints(folder, job))


def new_learner(training, evaluation=None, **options):
    env = rewards.VectorRewarded(training.job.make_env(training.job.scale.games, **options), rewards.ending())
    return Ddqn(training.new_agent("ddqn"), env, training.job.scale, 1, evaluation)


def same(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def test_the_target_against_a_calculation_by_hand():
    batch = Batch(None, None, np.array([1.0, 0.5, -1.0]), np.array([False, False, True]))
    online = np.array([[0.1, 0.7, 0.2], [3.0, 1.0, 2.0], [0.0, 0.0, 9.0]])
    target = np.array([[5.0, 2.0, 4.0], [-1.0, 8.0, 6.0], [7.0, 7.0, 7.0]])
    # 1 + 0.9 * 2, 0.5 + 0.9 * -1, and -1 alone. Plain DQN would give 5.5 and 7.7 for the first two.
    assert double_q_target(batch, online, target, 0.9) == pytest.approx([2.8, -0.4, -1.0])


def test_the_convolutions_are_those_of_jax():
    rng = np.random.default_rng(1)
    network, frames = new_network((2, 48, 32), 3, rng), rng.integers(256, size=(2, 2, 48, 32), dtype=np.uint8)
    first, second, _ = filter_outputs(network, frames)
    kernel = network["conv2"]["weights"].reshape(2, 2, 16, 32)
    expected = jax.lax.conv_general_dilated(
        first, kernel, (2, 2), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    assert np.allclose(second, jax.nn.relu(expected), atol=1e-4)


def test_the_thesis_scale_has_the_published_settings():
    scale = SCALES["thesis"]
    assert (scale.learning_rate, scale.discount, scale.target_period, scale.memory) == (
        1e-4,
        0.9,
        2000,
        20_000,
    )
    assert (scale.batch, scale.update_period, scale.last_epsilon) == (20, 4, 0.05)
    assert (scale.frames, scale.crop_size, scale.crop_shrink, scale.screen_shrink, scale.repeat) == (
        4,
        201,
        1,
        5,
        1,
    )


def test_the_memory_never_joins_two_games_and_takes_no_timeout_for_an_ending(tmp_path):
    training = new_training(tmp_path, steps=3200)
    learner = new_learner(training, level="pit", time_limit_s=8)
    for done in range(learner.rounds):
        for _ in range(2):
            learner._step(1.0, np.random.default_rng([done, _]))
    stacks, _, earned, terminated = (
        column[: learner.state["sample_count"]] for column in learner.state["memory"]
    )
    assert len(stacks) < 3200 - terminated.sum()  # so some games timed out
    assert np.abs(np.diff(stacks[:, :, physics.X])).max() <= training.job.scale.repeat
    assert np.array_equal(terminated, stacks[:, -1, physics.MODE] == physics.DYING)
    assert np.array_equal(earned, -1.0 * terminated)


def test_ddqn_learns_to_walk_to_the_princess(tmp_path):
    training = new_training(tmp_path, mini_game_steps=4000, test_runs=16, target_period=200)
    env = training.job.make_env(16, level="princess", time_limit_s=8, sticky=0.25)
    assert not play(training.new_agent("princess"), env, 2, 1).won.any()
    assert recipes.learn_mini_game(training, "princess")[1] >= 0.8


def test_the_thesis_scale_learns_that_a_pit_kills(tmp_path):
    training = new_training(tmp_path, "thesis", steps=160, batch=1)
    learner = new_learner(training, level="pit")
    falling = np.repeat(learner.state["stacks"][:, :1], 5, axis=1)
    falling[:, :, physics.X] += np.arange(46, 51)
    memory = learner.state["memory"]
    memory.frames[:], memory.rewards[:], memory.terminated[:] = falling, -1, True
    learner.state["sample_count"] = len(memory.frames)
    frames = draw_stacks(training.job.make_env(1, level="pit").config.camera, falling[:, :-1])
    assert frames.shape == (1, 4, 201, 201)
    assert abs(forward(learner.network, frames)[0, 0]) < 0.3
    training.checkpoints.train("ddqn", learner)
    assert forward(learner.network, frames)[0, 0] < -0.7


def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    whole, broken = (new_training(tmp_path / name, steps=640, target_period=100) for name in ("a", "b"))
    whole.checkpoints.train("ddqn", expected := new_learner(whole, sticky=0.25))
    monkeypatch.setattr(checkpoints, "SAVE_EVERY_S", 0)
    learner = new_learner(broken, sticky=0.25)
    advance, first, rounds = learner.advance, learner.network, []

    def interrupted_once(done, rng):
        rounds.append(done)
        advance(done, rng)
        if rounds == list(range(13)):
            raise KeyboardInterrupt

    learner.advance = interrupted_once
    with pytest.raises(KeyboardInterrupt):
        broken.checkpoints.train("ddqn", learner)
    broken.checkpoints.train("ddqn", learner)
    assert rounds == [*range(13), *range(12, 20)]
    assert same(learner.network, expected.network)
    assert not same(learner.network, first)


def test_a_checkpoint_of_other_settings_or_a_damaged_one_is_refused(tmp_path):
    own, other = new_training(tmp_path).checkpoints, new_training(tmp_path, batch=8).checkpoints
    own.save("agent", {"network": {"bias": np.ones(2)}})
    assert same(own.load("agent"), {"network": {"bias": np.ones(2)}})
    with pytest.raises(PlaylabError, match="does not match this run"):
        other.load("agent")
    for damage in (own.path("agent").read_bytes()[:-40], b"", b"text"):
        own.path("agent").write_bytes(damage)
        with pytest.raises(PlaylabError, match="damaged"):
            own.load("agent")


def test_a_tutor_stays_the_target_until_the_learner_is_faster(tmp_path):
    training = new_training(tmp_path, steps=320, target_period=64)
    clone, seconds = training.new_agent("clone")["network"], iter([40, 300, 40, 39, 39.5, 45])
    learner = new_learner(training, Evaluation(lambda network: next(seconds), clone))
    targets = []
    for done in range(learner.rounds):
        learner.advance(done, np.random.default_rng(done))
        targets.append(learner.state["target"])
    assert [same(target, clone) for target in targets] == [True] * 5 + [False] * 5
    assert learner.state["promotions"] == 1
    assert same(learner.network, targets[5])


def test_in_jump_only_the_clone_steers_whatever_the_learner_chooses(tmp_path):
    training = new_training(tmp_path)
    agent, steering = training.new_agent("ddqn", choices=2), training.new_agent("clone")["network"]
    steering["output"]["bias"][:] = 10 * np.eye(ACTIONS)[7]  # A with Space
    actions = select_actions(
        agent | {"steering": steering}, np.zeros((2, 2, 48, 48), np.uint8), 100 * np.eye(2)
    )
    assert actions.tolist() == [2, 7]


@pytest.mark.parametrize("version", ["OG", "RG"])
def test_the_explorer_finds_the_princess_where_random_play_does_not(version, tmp_path):
    job = Planner(tiny_protocol(tmp_path).settings("platformer")).request("explorer", version, 1).job
    env = job.make_env(64, observation="state", sticky=0.25)
    archive = Archive(env, 1)
    archive.explore(60_000)
    env.reset(seed=1)
    steps = np.random.default_rng(1).integers(ACTIONS, size=(archive.frames_to_princess // (64 * 4), 64))
    assert not any((env.step(actions)[0][:, physics.MODE] == physics.WON).any() for actions in steps)
    assert archive.action_values()[2].max() > 0  # the start is the first cell after the two endings
