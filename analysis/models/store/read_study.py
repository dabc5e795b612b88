"""A study's people and model runs as groups of players."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from analysis.compute.parallel import open_pool
from analysis.compute.progress import progress
from analysis.gaze.aoi import NO_AOI, AoiMeasures
from analysis.models.data.players import Group, Player, sum_both_directions
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.report.comparison import ComparisonOptions, comparison_sections
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.simulation.runs import runs_of
from analysis.models.store.write_runs import model_of
from analysis.report.attention import SOURCE_NAMES
from analysis.report.blocks import Section
from analysis.report.cohorts import LEFT_OUT, Cohort, cohorts
from analysis.statistics import apa
from analysis.study import Study
from analysis.tables.fingerprints import fingerprint
from analysis.tables.session_data import SessionData
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT

# With less valid gaze a look may be missing from a game's sequence, so only its choice is fitted.
MIN_VALID_SHARE = 0.8
_POINTER_SOURCES = ("mouse", "hover")


class Groups(NamedTuple):
    people: list[Group]
    runs: list[Group]


def report_sections(study: Study) -> list[Section]:
    """The models' part of `playlab report`."""
    people, runs = read_groups(study)
    with open_pool(threads=True) as pool:
        return comparison_sections(people, runs, ComparisonOptions(pool))


def read_groups(study: Study) -> Groups:
    """A group for each kind of record and each set of settings or parameters."""
    people = (_people(study, cohort) for cohort in cohorts(study.sessions, "dilemma"))
    return Groups([group for group in people if group.players], _runs(study))


def _people(study: Study, cohort: Cohort) -> Group:
    sessions = [data for code in progress(cohort.codes, "Reading") if _analysable(data := study.data(code))]
    sources = [_look_source(data) for data in sessions]
    counts = Counter(filter(None, sources))
    chosen = max(counts, key=lambda source: (source not in _POINTER_SOURCES, counts[source]), default=None)
    players = [
        _player(data, bool(source) and source == chosen)
        for data, source in zip(sessions, sources, strict=True)
    ]
    name = SOURCE_NAMES.get(chosen, f"tracker {chosen}") if chosen else ""
    others = counts.total() - counts[chosen or ""]
    mixed_sources = (
        f"Looks from different sources are never pooled. These are from {name}, so only the choices of "
        f"{apa.count(others, cohort.noun)} with another source count."
    )
    settings = cohort.protocol.dilemma
    return Group(
        cohort.noun,
        players,
        cohort.simulated,
        cohort.label,
        settings,
        None,
        name,
        (mixed_sources,) * (others > 0),
    )


def _runs(study: Study) -> list[Group]:
    players, settings_by_key = defaultdict(list), {}
    for session in progress(study.sessions, "Reading"):
        if session.status not in LEFT_OUT and (model := model_of(session)):
            data = study.data(session.code)
            if _analysable(data):
                key = model, fingerprint(session, "dilemma")
                player = _player(data, model.looks)
                if model.looks:
                    capped = np.isin(data.trials["trial"], session.options["capped_trials"])
                    player = player._replace(capped=capped[player.trials.scored].mean())
                players[key].append(player)
                settings_by_key[key] = session.protocol.dilemma
    return [runs_of(key[0], members, settings_by_key[key]) for key, members in players.items()]


def _analysable(data: SessionData) -> bool:
    return len(data.trials["trial"]) > data.session.protocol.dilemma.training_games


def _look_source(data: SessionData) -> str:
    source, measures = data.attention
    data.forget_gaze()
    return source if measures.valid_share[~data.trials["training"]].any() else ""


def _player(data: SessionData, with_looks: bool) -> Player:
    rows = data.trials
    moves, opponent_moves = (
        np.where(rows[name] == "C", COOPERATE, DEFECT).astype(np.int8)
        for name in ("choice", "opponent_choice")
    )
    payoffs = np.column_stack([rows[f"payoff_{letter}"] for letter in "trps"]).astype(np.float64)
    no_gaze = np.full(len(moves), NO_GAZE), np.empty(0, np.int8)
    trials = Trials(payoffs, moves, opponent_moves, rows["trial"] == 1, ~rows["training"], *no_gaze)
    if not with_looks:
        return Player(data.session.code, trials)
    # A model that decides every game at sight stores no look, which reads as a session without gaze.
    measures = data.attention.measures
    seen = trials.scored & ((measures.valid_share > 0) | (data.session.kind == "model"))
    looks = np.nan_to_num(measures.fixations[seen, : len(PAYOFF_AOIS)]).mean(axis=0)
    transitions = np.nan_to_num(sum_both_directions(measures.transitions[seen])).mean(axis=0)
    return Player(data.session.code, _with_looks(trials, measures), looks, transitions)


def _with_looks(trials: Trials, measures: AoiMeasures) -> Trials:
    game, zone = measures.order.T
    complete = measures.valid_share >= MIN_VALID_SHARE
    own = (zone != NO_AOI) & (zone < OWN_ZONES) & complete[game]
    counts = np.where(complete, np.bincount(game[own], minlength=len(complete)), NO_GAZE)
    return trials._replace(look_counts=counts, zones=zone[own].astype(np.int8))
