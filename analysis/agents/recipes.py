"""The thesis's eight recipes as settings over one Double DQN and one clone, and the explorer beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import numpy as np

from analysis.agents import rewards
from analysis.agents.checkpoints import Checkpoints
from analysis.agents.ddqn import Ddqn, Trials
from analysis.agents.demonstrations import Demonstration, examples_of
from analysis.agents.episodes import Episodes, play
from analysis.agents.explorer import Archive
from analysis.agents.imitation import Imitation
from analysis.agents.job import Job
from analysis.agents.network import Network, features_of, new_network, up_to
from analysis.agents.policy import Agent
from analysis.agents.scales import STICKY
from analysis.agents.stacks import Examples
from analysis.agents.stepping import ACTIONS
from analysis.agents.worlds import MINI_GAMES, level_named
from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import ENEMY, FIRE_PIT, LADDER, TILE, Level
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND

WALKING_REWARD = 0.03  # for the change between frames in a step's walk; an ending earns 1 or -1
JUMP_COST = 0.2
MINI_GAME_S = 8
LEARNED_SHARE = 0.8
TRIAL_RUNS = 16
GUIDED_LENGTH = 2  # learners that a clone leads reach the whole route, and need longer to learn it
EXPLORERS = 512
LESSONS_AN_UPDATE = 50
MOST_EXPLORER_STEPS, MOST_LESSONS = 64_000_000, 5_000_000  # however long the run, to bound its memory
TEMPERATURE = 0.2


@dataclass
class Training:
    job: Job
    checkpoints: Checkpoints
    demonstrations: Sequence[Demonstration] = ()
    notes: list[str] = field(default_factory=list)

    def seed(self, *purpose: str) -> int:
        return derive(self.job.seed, *purpose)

    def new_agent(
        self, name: str, choices: int = ACTIONS, features: dict[str, Network] | None = None
    ) -> Agent:
        frames = np.zeros((1, self.job.scale.frames, *self.job.games(1).setting.camera.space.shape), np.uint8)
        inputs = jax.eval_shape(features_of, features or {}, frames).shape[1:]
        network = new_network(inputs, choices, np.random.default_rng(self.seed(name, "weights")))
        return Agent(network=network, features=features or {})

    def reinforce(
        self,
        agent: Agent,
        *more_terms: rewards.Term,
        random_starts: bool = False,
        trials: Trials | None = None,
    ) -> Ddqn:
        """Trains the agent's network in the whole game, with the thesis's reward."""
        scale = self.job.scale.lengthened(GUIDED_LENGTH if trials else 1)
        limit_s = min(self.job.time_limit_s, scale.episode_s)
        env = self.job.games(
            scale.games, random_starts=random_starts, sticky=scale.sticky, time_limit_s=limit_s
        )
        terms = _movement(self.job), rewards.ending(), *more_terms
        learner = Ddqn(agent, rewards.VectorRewarded(env, *terms), scale, self.seed("ddqn"), trials)
        self.checkpoints.train("ddqn", learner)
        agent["network"] = learner.network
        return learner

    def timer(self, agent: Agent) -> Callable[[Network], float]:
        """The mean time that the agent takes with a network. A run that fails counts as the whole limit."""
        job, record_s = self.job, min(game.log.ticks for game in self.demonstrations) / TICKS_PER_SECOND
        env = job.games(TRIAL_RUNS, sticky=STICKY, time_limit_s=min(job.time_limit_s, 1.5 * record_s))

        def seconds_of(network: Network) -> float:
            runs = play(agent | {"network": network}, env, job.scale.frames, self.seed("trial"))
            return float(np.where(runs.won, runs.seconds, job.time_limit_s).mean())

        return seconds_of

    def imitate(self, name: str, examples: Examples, updates: int, shuffle: bool = False) -> Network:
        learner = Imitation(examples, self.job.games(1).setting.camera, updates, self.seed(name), shuffle)
        self.checkpoints.train(name, learner)
        return learner.network

    def clone(self) -> Network:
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
    training.reinforce(agent := training.new_agent("ddqn"))
    return agent


def random_starts(training: Training) -> Agent:
    training.reinforce(agent := training.new_agent("ddqn"), random_starts=True)
    return agent


def mini_games(training: Training) -> Agent:
    features = {}
    for name in MINI_GAMES:
        network, share = learn_mini_game(training, name)
        verdict = "joined" if share >= LEARNED_SHARE else "left out"
        training.notes.append(f"The {name} mini-game was passed in {share:.0%} of runs, and {verdict}.")
        if share >= LEARNED_SHARE:
            features[name] = up_to(network, "conv3")
    training.reinforce(agent := training.new_agent("ddqn", features=features), random_starts=True)
    return agent


def clone(training: Training) -> Agent:
    return Agent(network=training.clone(), temperature=TEMPERATURE)


def clone_features(training: Training) -> Agent:
    training.reinforce(
        agent := training.new_agent("ddqn", features={"clone": up_to(training.clone(), "hidden")})
    )
    return agent


def jump_only(training: Training) -> Agent:
    agent = training.new_agent("ddqn", choices=2)
    agent["steering"] = training.clone()
    agent["network"] |= up_to(agent["steering"], "hidden")
    training.reinforce(agent, rewards.jumping(JUMP_COST), trials=Trials(training.timer(agent)))
    return agent


def tutor(training: Training) -> Agent:
    cloned, agent = training.clone(), training.new_agent("ddqn")
    agent["network"] |= up_to(cloned, "hidden")
    learner = training.reinforce(agent, trials=Trials(training.timer(agent), cloned))
    training.notes.append(
        f"The learner outran its target network {apa.count(learner.state['promotions'], 'time')}."
    )
    return agent


def explorer(training: Training) -> Agent:
    job, scale = training.job, training.job.scale
    archive = Archive(
        job.games(EXPLORERS, observation="state", sticky=STICKY, time_limit_s=3600), training.seed("archive")
    )
    archive.explore(min(scale.explorer_steps, MOST_EXPLORER_STEPS))
    if archive.frames_to_princess is None:
        raise PlaylabError("The explorer never found the princess. Give it longer with --length.")
    training.notes.append(
        f"The explorer found the princess after {archive.frames_to_princess:,} frames, "
        f"and {archive.cells:,} cells in all."
    )
    lessons = archive.lessons(min(LESSONS_AN_UPDATE * scale.distil_updates, MOST_LESSONS), scale.frames)
    return Agent(
        network=training.imitate("policy", lessons, scale.distil_updates, shuffle=True),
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
    job, level = training.job, level_named(name)
    scale = job.scale.model_copy(update={"steps": job.scale.mini_game_steps})
    terms, passed = _lesson(name, level)
    env = rewards.VectorRewarded(
        job.games(scale.games, level=level, time_limit_s=MINI_GAME_S, sticky=scale.sticky), *terms
    )
    learner = Ddqn(training.new_agent(name), env, scale, training.seed(name))
    training.checkpoints.train(name, learner)
    test = job.games(scale.test_runs, level=level, time_limit_s=MINI_GAME_S, sticky=STICKY)
    episodes = play(Agent(network=learner.network), test, scale.frames, training.seed(name, "test"))
    return learner.network, float(passed(episodes).mean())


def _lesson(name: str, level: Level) -> tuple[list[rewards.Term], Callable[[Episodes], np.ndarray]]:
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


def _movement(job: Job) -> rewards.Term:
    """The change is that of the whole screen, on which only the player moves, whatever the agent sees."""
    setting = job.games(1, **job.scale.view("screen")).setting
    moved = setting.starts.copy()
    moved[:, physics.X] += job.scale.repeat
    walking = rewards.frame_change(setting.camera, 1)(setting.starts, np.zeros(1), moved)[0]
    return rewards.frame_change(setting.camera, WALKING_REWARD / walking)
