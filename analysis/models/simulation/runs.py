"""Simulated runs. Each meets the games and the opponent that a person with its seed would."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.data.players import Group, Player, sum_both_directions
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.sarl.deliberation import ELSEWHERE, OWN_ZONES, ZONES
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import Model
from analysis.models.simulation.engine import RunResults, Schedule, play
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.dilemma.match import opponent_draw
from experiment_protocols.tasks.dilemma.opponents import Machine
from experiment_protocols.tasks.dilemma.plan import game_order
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

PAPER_RUNS = 30
RUNS_PER_BATCH = 50
# A draw of 0 makes it cooperate and a draw of 1 defect, so recorded moves can stand in for the draws.
_RECORDED_OPPONENT = Machine(np.array([0.5]), np.zeros((1, 2, 2), np.int64))


class Attention(NamedTuple):
    """Means over the analysed games, a row a run."""

    looks: Floats
    transitions: Floats
    capped: Floats


def run_seeds(seed: int, count: int, first: int = 0) -> list[int]:
    """The seeds of `count` runs, from run number `first` on."""
    return [derive(seed, "run", number) for number in range(first, first + count)]


def in_batches(seeds: Sequence[int]) -> list[Sequence[int]]:
    return [seeds[start : start + RUNS_PER_BATCH] for start in range(0, len(seeds), RUNS_PER_BATCH)]


def schedule_for(settings: DilemmaSettings, seeds: Sequence[int]) -> Schedule:
    """The games and draws of a session with each of these seeds."""
    games = np.arange(len(settings.games))
    return Schedule(
        np.array([game_order(settings, seed) for seed in seeds], np.float64),
        games == 0,
        settings.opponent.machine(),
        np.array([[opponent_draw(seed, game + 1) for game in games.tolist()] for seed in seeds]),
        np.array([derive(seed, "model") for seed in seeds]),
    )


def analysed_games(settings: DilemmaSettings) -> NDArray[np.bool_]:
    """True for each game after the training."""
    return np.arange(len(settings.games)) >= settings.training_games


def simulate(model: Model, settings: DilemmaSettings, seeds: Sequence[int]) -> Group:
    """One run for each seed."""
    schedules = (schedule_for(settings, batch) for batch in in_batches(seeds))
    players = [player for each in schedules for player in _players(model, each, analysed_games(settings))]
    return runs_of(model, players, settings)


def simulate_yoked(model: Model, people: Group, seed: int) -> Group:
    """A run for each person, through their games and against the moves that their opponents made."""
    players: list[Player] = []
    for trials, own_seed in zip(people.trials, run_seeds(seed, len(people.players)), strict=True):
        draws = trials.opponent_moves[None].astype(np.float64)
        schedule = Schedule(
            trials.payoffs[None], trials.new_partner, _RECORDED_OPPONENT, draws, np.array([own_seed])
        )
        players += _players(model, schedule, trials.scored)
    return runs_of(model, players, None)


def runs_of(model: Model, players: list[Player], settings: DilemmaSettings | None) -> Group:
    """A model's runs as a group."""
    return Group("run", players, True, f"runs of {model}", settings, model)


def attention_of(played: RunResults, scored: NDArray[np.bool_]) -> Attention:
    """Looks, transitions and capped games over the `scored` games."""
    (runs, games), size = played.moves.shape, len(ZONES)
    game = np.repeat(np.arange(runs * games), played.look_counts.ravel())
    counted = np.tile(scored, runs)[game]
    game, zone = game[counted], played.zones[counted]
    place = game // games * size + zone
    looks = np.bincount(place, minlength=runs * size).reshape(runs, size)[:, :ELSEWHERE]
    steps = (place[:-1] * size + zone[1:])[game[1:] == game[:-1]]
    transitions = sum_both_directions(
        np.bincount(steps, minlength=runs * size * size).reshape(runs, size, size)
    )
    return Attention(looks / scored.sum(), transitions / scored.sum(), played.capped[:, scored].mean(axis=1))


def looks_by_run(played: RunResults) -> list[NDArray[np.int8]]:
    return np.split(played.zones, played.look_counts.sum(axis=1, dtype=np.int64).cumsum()[:-1])


def _players(model: Model, schedule: Schedule, scored: NDArray[np.bool_]) -> Iterator[Player]:
    played, games = play(model, schedule), len(scored)
    attention = zip(*attention_of(played, scored), strict=True)
    for run, (zones, means) in enumerate(zip(looks_by_run(played), attention, strict=True)):
        own = zones < OWN_ZONES
        counts = np.bincount(np.repeat(np.arange(games), played.look_counts[run])[own], minlength=games)
        trials = Trials(
            schedule.payoffs[run],
            played.moves[run],
            played.opponent_moves[run],
            schedule.new_partner,
            scored,
            counts if model.looks else np.full(games, NO_GAZE),
            zones[own],
        )
        yield Player("", trials, *(means if model.looks else ()))
