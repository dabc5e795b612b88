import numpy as np
import pytest

pytest.importorskip("gymnasium", reason="needs the extra `agents`")
pytest.importorskip("optax", reason="needs the extra `agents`")

from analysis.agents.environment.levels import load_level
from analysis.agents.environment.stepping import ACTION_KEYS
from analysis.agents.learning.demonstrations import examples_of
from analysis.agents.store import read_demonstrations
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.headless import headless_session
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.physics import JUMP, RIGHT, UP
from experiment_protocols.tasks.platformer.replay import replay_game
from experiment_protocols.tasks.platformer.routes import direct_run
from experiment_protocols.tasks.platformer.scripted import log_of_buttons
from experiment_protocols.tasks.platformer.versions import KeyMap, Version
from participants_db.enrolment.enrol import Enrolment, dismiss
from participants_db.store import open_store
from tests.support.agents import tiny_protocol

ORIGINAL, REVERSED = Version(), Version(keys=KeyMap(up="S", left="D", down="W", right="A"))


def examples(level, buttons, version=ORIGINAL, keep_shortcuts=False, repeat=4):
    game = load_level(level), version, 60
    replay = replay_game(*game, log_of_buttons(*game, np.array(buttons), np.random.default_rng(1)))
    stacks, probabilities = examples_of(replay, version, 2, repeat, keep_shortcuts)
    return stacks, [ACTION_KEYS[action] for action in probabilities.argmax(axis=1)]


def test_the_labels_are_the_keys_of_the_version():
    assert set(examples("ladder", [RIGHT] * 20)[1]) == {("D",)}
    assert set(examples("ladder", [RIGHT] * 20, REVERSED)[1]) == {("A",)}


def test_of_two_keys_held_together_the_one_that_acts_is_copied():
    keys = examples("ladder", [RIGHT | UP] * 50)[1]
    assert (keys[0], keys[-1]) == (("D",), ("W",))


def test_a_pause_adds_no_examples():
    assert examples("ladder", [0] * 100 + [RIGHT] * 20 + [0] * 100)[1] == examples("ladder", [RIGHT] * 20)[1]


@pytest.mark.parametrize("repeat", [1, 4])
def test_a_held_space_is_one_jump_in_the_four_ticks_that_lead_up_to_it(repeat):
    keys = examples("ladder", [RIGHT] * 10 + [RIGHT | JUMP] * 20, repeat=repeat)[1]
    assert keys.count(("D", "SPACE")) == 4


def test_the_last_second_before_a_death_is_not_copied():
    stacks, _ = examples("castle", [physics.LEFT] * 150)
    assert (
        load_level("castle").start[0] - 80
        < stacks[:, -1, physics.X].min()
        < load_level("castle").start[0] - 40
    )


def test_a_jump_off_a_ladder_is_filtered_out_unless_it_is_kept():
    buttons = [RIGHT] * 24 + [UP] * 20 + [RIGHT | JUMP] * 70
    stacks, keys = examples("ladder", buttons)
    assert not any("SPACE" in held for held in keys)
    assert not (stacks[:, -1, physics.MODE] == physics.AIRBORNE).any()
    assert keys[-1] == ("D",)
    assert any("SPACE" in held for held in examples("ladder", buttons, keep_shortcuts=True)[1])


def test_real_games_replace_simulated_ones_and_the_words_say_whose_they_are(tmp_path):
    protocol = tiny_protocol(tmp_path)
    level = protocol.settings("platformer").level
    with open_store(tmp_path / "lab.db", create=True) as store:

        def words(*include, level=level):
            return read_demonstrations(store, level, include).description

        with pytest.raises(PlaylabError, match=r"no demonstrations.*playlab simulate"):
            words()
        simulate_cohort(store, SimulationPlan(protocol, 2, 1))
        assert words() == "4 games of simulated participants"
        with headless_session(store, Enrolment(protocol, "participant")) as recorder:
            recorder.block = "platformer"
            recorder.game_started(0, "OG")
            log = log_of_buttons(level, ORIGINAL, 30, direct_run(level), np.random.default_rng(1))
            recorder.game_progress(1, log)
        assert words() == "1 game of participants"
        assert words("simulated") == "1 game of participants and 4 games of simulated participants"
        dismiss(store, recorder.record.session, "excluded", "asleep")
        assert words() == "4 games of simulated participants"
        with pytest.raises(PlaylabError, match="on this map"):
            words(level=load_level("castle"))
