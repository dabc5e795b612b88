"""A study's people and model runs as groups of players."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from analysis.compute.parallel import open_pool
from analysis.compute.progress import progress
from analysis.gaze.aoi import NO_AOI, AoiMeasures
from analysis.models.data.decisions import natural_order
from analysis.models.data.players import IN_GROUPS, Group, Player, sum_both_directions
from analysis.models.data.scope import why_not_fitted
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.report.comparison import ComparisonOptions, comparison_sections
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.simulation.runs import runs_of
from analysis.models.store.write_runs import model_of
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, analysed, cohorts
from analysis.statistics import UNANALYSED_STATUSES, apa
from analysis.study import Study
from analysis.tables.session_data import BlockData
from analysis.tasks.dilemma.report.attention import SOURCE_NAMES
from analysis.tasks.dilemma.tables import round_values
from experiment_protocols.protocol.fingerprints import fingerprint
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT

# With less valid gaze a look may be missing from a game's sequence, so only its choice is fitted.
MIN_VALID_SHARE = 0.8
_POINTER_SOURCES = ("mouse", "hover")


class Groups(NamedTuple):
    people: list[Group]
    runs: list[Group]
    left_out: tuple[str, ...] = ()  # a sentence for each cohort that the models do not apply to


def report_sections(study: Study) -> list[Section]:
    """The models' part of `playlab report`."""
    people, runs, _ = read_groups(study)
    with open_pool(threads=True) as pool:
        return comparison_sections(people, runs, ComparisonOptions(pool))


def read_groups(study: Study) -> Groups:
    """A group for each kind of record, block, condition, and set of settings or parameters."""
    people, left_out = [], []
    if by_rule := {each.code for each in analysed(study.sessions)} - {each.code for each in study.included}:
        left_out.append(f"Left out by the protocol's rules: {', '.join(sorted(by_rule, key=natural_order))}.")
    for whole in cohorts(study.included, "dilemma"):
        for cohort in whole.by_condition():
            if reason := why_not_fitted(cohort.block.settings) or _negative_payoffs(cohort):
                left_out.append(f"{cohort.title('Left out')}: {reason}.")
            elif (group := _people(study, cohort)).players:
                people.append(group)
    return Groups(people, _runs(study), tuple(left_out))


def _negative_payoffs(cohort: Cohort) -> str | None:
    negative = any(min(payoffs) < 0 for payoffs in cohort.block.settings.shown_payoffs)
    return "SARL takes payoffs as weights, so none may be below 0" if negative else None


def _people(study: Study, cohort: Cohort) -> Group:
    blocks = (study.data(code).block(cohort.block_name) for code in progress(cohort.codes, "Reading"))
    sessions = list(filter(_analysable, blocks))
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
    excluded = sum(int((~data.analysed & ~data.trials["training"]).sum()) for data in sessions)
    unscored = f"Not scored, being marked as excluded: {apa.count(excluded, 'decision')}."
    settings = cohort.block.settings
    return Group(
        cohort.noun,
        players,
        cohort.simulated,
        cohort.label,
        settings,
        None,
        name,
        (mixed_sources,) * (others > 0) + (unscored,) * (excluded > 0) + (IN_GROUPS,) * bool(cohort.groups),
    )


def _runs(study: Study) -> list[Group]:
    players, settings_by_key = defaultdict(list), {}
    for session in progress(study.sessions, "Reading"):
        if session.status not in UNANALYSED_STATUSES and (model := model_of(session)):
            data = study.data(session.code).block("dilemma")
            if _analysable(data):
                key = model, fingerprint(session.protocol, "dilemma")
                player = _player(data, model.looks)
                if model.looks:
                    capped = np.isin(data.trials["trial"], session.options["capped_trials"])
                    player = player._replace(capped=capped[player.trials.scored].mean())
                players[key].append(player)
                settings_by_key[key] = data.block.settings
    return [runs_of(key[0], members, settings_by_key[key]) for key, members in players.items()]


def _analysable(data: BlockData) -> bool:
    return bool(_scored(data).any())


def _scored(data: BlockData) -> np.ndarray:
    """Among people, the partner's timeout voids a round too."""
    answered = np.array([move is not None for move in round_values(data)["opponent_choice"]], bool)
    return data.analysed & ~data.trials["timed_out"] & answered


def _look_source(data: BlockData) -> str:
    source, measures = data.attention
    data.session_data.forget_gaze()
    return source if measures.valid_share[_scored(data)].any() else ""


def _player(data: BlockData, with_looks: bool) -> Player:
    # A move that a timeout made is learned from but not scored, and a round that it voided is left out.
    rows = round_values(data)
    own = [chosen or default for chosen, default in zip(rows["choice"], rows["default_choice"], strict=True)]
    played = np.array([None not in moves for moves in zip(own, rows["opponent_choice"], strict=True)])
    moves, opponent_moves = (
        np.where(np.array(letters) == "C", COOPERATE, DEFECT).astype(np.int8)[played]
        for letters in (own, rows["opponent_choice"])
    )
    payoffs = np.column_stack([rows[f"payoff_{letter}"] for letter in "trps"]).astype(np.float64)[played]
    new_partner = np.diff(np.array([number or 0 for number in rows["supergame"]])[played], prepend=-1) != 0
    scored = _scored(data)
    if (pairs := data.block.pair_play) and not data.block.settings.supergames:
        new_partner = np.diff(np.array(pairs.stages)[: len(played)][played], prepend=-1) != 0
    no_gaze = np.full(len(moves), NO_GAZE), np.empty(0, np.int8)
    trials = Trials(payoffs, moves, opponent_moves, new_partner, scored[played], *no_gaze)
    if not with_looks:
        return Player(data.session.code, trials)
    # A model that decides every game at sight stores no look, which reads as a session without gaze.
    measures = data.attention.measures
    seen = scored & ((measures.valid_share > 0) | (data.session.kind == "model"))
    looks = np.nan_to_num(measures.fixations[seen, : len(PAYOFF_AOIS)]).mean(axis=0)
    transitions = np.nan_to_num(sum_both_directions(measures.transitions[seen])).mean(axis=0)
    return Player(data.session.code, _with_looks(trials, measures, played), looks, transitions)


def _with_looks(trials: Trials, measures: AoiMeasures, played: np.ndarray) -> Trials:
    game, zone = measures.order.T
    complete = (measures.valid_share >= MIN_VALID_SHARE) & played
    own = (zone != NO_AOI) & (zone < OWN_ZONES) & complete[game]
    counts = np.where(complete, np.bincount(game[own], minlength=len(complete)), NO_GAZE)
    return trials._replace(look_counts=counts[played], zones=zone[own].astype(np.int8))
