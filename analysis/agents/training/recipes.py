"""The thesis's eight recipes as settings over one Double DQN and one clone, and the explorer beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import numpy as np

from analysis.agents import rewards
from analysis.agents.environment.frame_stacks import Examples
from analysis.agents.environment.levels import MINI_GAMES, load_level
from analysis.agents.environment.stepping import ACTIONS
from analysis.agents.learning.ddqn import Ddqn, Evaluation
from analysis.agents.learning.demonstrations import Demonstration, examples_of
from analysis.agents.learning.episodes import Episodes, play
from analysis.agents.learning.explorer import Archive
from analysis.agents.learning.imitation import Imitation
from analysis.agents.learning.network import Network, features_of, layers_up_to, new_network
from analysis.agents.learning.policy import Agent
from analysis.agents.learning.scales import STICKY
from analysis.agents.training.checkpoints import Checkpoints
from analysis.agents.training.job import Job
from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import ENEMY, FIRE_PIT, LADDER, TILE, Level

WALKING_REWARD = 0.03  # for the change between frames in a step's walk; an ending earns 1 or -1
JUMP_COST = 0.2
MINI_GAME_S = 8
LEARNED_SHARE = 0.8
EVALUATION_RUNS = 16
GUIDED_LENGTH = 2  # learners that a clone leads reach the whole route, and need longer to learn it
EXPLORERS = 512
EXAMPLES_PER_UPDATE = 50
MAX_EXPLORER_STEPS, MAX_EXAMPLES = 64_000_000, 5_000_000  # however long the run, to bound its memory
TEMPERATURE = 0.2


@dataclass
class Training:
    """The steps that recipes are made of, for one job. `notes` collects remarks for its results."""

    job: Job
    checkpoints: Checkpoints
    demonstrations: Sequence[Demonstration] = ()
    notes: list[str] = field(default_factory=list)

    def seed(self, *purpose: str) -> int:
        return derive(self.job.seed, *purpose)

    def new_agent(
        self, name: str, choices: int = ACTIONS, features: dict[str, Network] | None = None
    ) -> Agent:
        """An untrained agent with this many outputs, on the frames or on frozen `features`."""
        frames = np.zeros(
            (1, self.job.scale.frames, *self.job.make_env(1).config.camera.space.shape), np.uint8
        )
        inputs = jax.eval_shape(features_of, features or {}, frames).shape[1:]
        network = new_network(inputs, choices, np.random.default_rng(self.seed(name, "weights")))
        return Agent(network=network, features=features or {})

    def train_ddqn(
        self,
        agent: Agent,
        *more_terms: rewards.Term,
        random_starts: bool = False,
        evaluation: Evaluation | None = None,
    ) -> Ddqn:
        """Trains the agent's network in the whole game, with the thesis's reward."""
        scale = self.job.scale.with_length(GUIDED_LENGTH if evaluation else 1)
        limit_s = min(self.job.time_limit_s, scale.episode_s)
        env = self.job.make_env(
            scale.games, random_starts=random_starts, sticky=scale.sticky, time_limit_s=limit_s
        )
        terms = _frame_change_reward(self.job), rewards.ending(), *more_terms
        learner = Ddqn(agent, rewards.VectorRewarded(env, *terms), scale, self.seed("ddqn"), evaluation)
        self.checkpoints.train("ddqn", learner)
        agent["network"] = learner.network
        return learner

    def timer(self, agent: Agent) -> Callable[[Network], float]:
        """The mean time that the agent takes with a network. A run that fails counts as the whole limit."""
        job, record_s = self.job, min(game.log.ticks for game in self.demonstrations) / TICKS_PER_SECOND
        env = job.make_env(EVALUATION_RUNS, sticky=STICKY, time_limit_s=min(job.time_limit_s, 1.5 * record_s))

        def finishing_time(network: Network) -> float:
            runs = play(agent | {"network": network}, env, job.scale.frames, self.seed("trial"))
            return float(np.where(runs.won, runs.seconds, job.time_limit_s).mean())

        return finishing_time

    def imitate(self, name: str, examples: Examples, updates: int, shuffle: bool = False) -> Network:
        """A new network, trained on the examples."""
        learner = Imitation(examples, self.job.make_env(1).config.camera, updates, self.seed(name), shuffle)
        self.checkpoints.train(name, learner)
        return learner.network

    def clone(self) -> Network:
        """A network that copies the demonstrations."""
        job, scale = self.job, self.job.scale
        replays = (game.replay(job.level) for game in self.demonstrations)
        parts = [
            examples_of(replay, job.version, scale.frames, scale.repeat, job.keep_shortcuts)
            for replay in replays
        ]
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        shortcuts = "kept" if job.keep_shortcuts else "left out"
        self.notes.append(f"The clone copied {job.demonstrations}, with jumps off ladders {shortcuts}.")
        return self.imitate("clone", examples, scale.clone_updates)


def plain(training: Training) -> Agent:
    """Double DQN from the usual start."""
    training.train_ddqn(agent := training.new_agent("ddqn"))
    return agent


def random_starts(training: Training) -> Agent:
    """Double DQN from the ten starts."""
    training.train_ddqn(agent := training.new_agent("ddqn"), random_starts=True)
    return agent


def mini_games(training: Training) -> Agent:
    """Double DQN on the frozen convolutions of the mini-games that were learnt."""
    features = {}
    for name in MINI_GAMES:
        network, share = learn_mini_game(training, name)
        outcome = "joined" if share >= LEARNED_SHARE else "left out"
        training.notes.append(f"The {name} mini-game was passed in {share:.0%} of runs, and {outcome}.")
        if share >= LEARNED_SHARE:
            features[name] = layers_up_to(network, "conv3")
    training.train_ddqn(agent := training.new_agent("ddqn", features=features), random_starts=True)
    return agent


def clone(training: Training) -> Agent:
    """Behavioural cloning alone."""
    return Agent(network=training.clone(), temperature=TEMPERATURE)


def clone_features(training: Training) -> Agent:
    """Double DQN on the clone's frozen hidden layer."""
    training.train_ddqn(
        agent := training.new_agent("ddqn", features={"clone": layers_up_to(training.clone(), "hidden")})
    )
    return agent


def jump_only(training: Training) -> Agent:
    """The clone steers, and Double DQN decides when to jump."""
    agent = training.new_agent("ddqn", choices=2)
    agent["steering"] = training.clone()
    agent["network"] |= layers_up_to(agent["steering"], "hidden")
    training.train_ddqn(agent, rewards.jumping(JUMP_COST), evaluation=Evaluation(training.timer(agent)))
    return agent


def tutor(training: Training) -> Agent:
    """Double DQN with the clone as its first target network."""
    cloned, agent = training.clone(), training.new_agent("ddqn")
    agent["network"] |= layers_up_to(cloned, "hidden")
    learner = training.train_ddqn(agent, evaluation=Evaluation(training.timer(agent), cloned))
    training.notes.append(
        f"The learner outran its target network {apa.count(learner.state['promotions'], 'time')}."
    )
    return agent


def explorer(training: Training) -> Agent:
    """Explores, plans toward the win, and distils the plan into a network."""
    job, scale = training.job, training.job.scale
    archive = Archive(
        job.make_env(EXPLORERS, observation="state", sticky=STICKY, time_limit_s=3600),
        training.seed("archive"),
    )
    archive.explore(min(scale.explorer_steps, MAX_EXPLORER_STEPS))
    if archive.frames_to_princess is None:
        raise PlaylabError("The explorer never found the princess. Give it longer with --length.")
    training.notes.append(
        f"The explorer found the princess after {archive.frames_to_princess:,} frames, "
        f"and {archive.cells:,} cells in all."
    )
    examples = archive.examples(min(EXAMPLES_PER_UPDATE * scale.distil_updates, MAX_EXAMPLES), scale.frames)
    return Agent(
        network=training.imitate("policy", examples, scale.distil_updates, shuffle=True),
        temperature=TEMPERATURE,
    )


RECIPES: dict[str, Callable[[Training], Agent]] = {
    "crop": plain,
    "screen": plain,
    "random-starts": random_starts,
    "mini-games": mini_games,
    "clone": clone,
    "clone-features": clone_features,
    "jump-only": jump_only,
    "tutor": tutor,
    "explorer": explorer,
}


def learn_mini_game(training: Training, name: str) -> tuple[Network, float]:
    """The network, and the share of runs in which it does what the mini-game asks."""
    job, level = training.job, load_level(name)
    scale = job.scale.model_copy(update={"steps": job.scale.mini_game_steps})
    terms, passed = _mini_game_goal(name, level)
    env = rewards.VectorRewarded(
        job.make_env(scale.games, level=level, time_limit_s=MINI_GAME_S, sticky=scale.sticky), *terms
    )
    learner = Ddqn(training.new_agent(name), env, scale, training.seed(name))
    training.checkpoints.train(name, learner)
    test = job.make_env(scale.test_runs, level=level, time_limit_s=MINI_GAME_S, sticky=STICKY)
    episodes = play(Agent(network=learner.network), test, scale.frames, training.seed(name, "test"))
    return learner.network, float(passed(episodes).mean())


def _mini_game_goal(name: str, level: Level) -> tuple[list[rewards.Term], Callable[[Episodes], np.ndarray]]:
    if name == "princess":
        return [rewards.ending(haste=0.5 / (MINI_GAME_S * TICKS_PER_SECOND))], lambda episodes: episodes.won
    if name == "ladder":
        top = level.find(LADDER)[0].row * TILE
        return [rewards.climbing(WALKING_REWARD)], lambda episodes: episodes.highest <= top
    beyond = level.find(ENEMY + FIRE_PIT)[-1].feet[0] + TILE
    return [
        rewards.ending(),
        rewards.passing(level.start[0], beyond),
    ], lambda episodes: episodes.games[:, physics.X] >= beyond


def _frame_change_reward(job: Job) -> rewards.Term:
    """The change is that of the whole screen, on which only the player moves, whatever the agent sees."""
    config = job.make_env(1, **job.scale.view("screen")).config
    moved = config.starts.copy()
    moved[:, physics.X] += job.scale.repeat
    walking = rewards.frame_change(config.camera, 1)(config.starts, np.zeros(1), moved)[0]
    return rewards.frame_change(config.camera, WALKING_REWARD / walking)
