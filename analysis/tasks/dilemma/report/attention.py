"""What was looked at in the dilemma, apart for each source of looks."""

import itertools

import numpy as np
import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import descriptives_table, mean_sd, within_anova
from analysis.report.pupil import Contrast, pupil_part
from analysis.statistics import apa
from analysis.statistics.means import paired_t
from analysis.study import Study
from analysis.tasks.dilemma.report.gaze_and_choice import gaze_and_choice
from analysis.tasks.dilemma.report.heat_map import ARRANGEMENT, heat_map
from analysis.tasks.dilemma.report.rounds import Rounds
from analysis.tasks.dilemma.report.timing import BY_CHOICE
from analysis.tasks.dilemma.scan_paths import TRANSITION_CLASSES
from analysis.tasks.dilemma.tables import AOI_LABELS
from experiment_protocols.tasks.dilemma.layout import OPPONENT_AOIS, OWN_AOIS, PAYOFF_AOIS

SOURCE_NAMES = {"simulated": "simulated gaze", "mouse": "the pointer, not gaze", "hover": "hovers, not gaze"}
AOI_KEY = "T = temptation, R = reward, P = punishment, S = sucker's payoff; s = own, c = the other player's."
TRANSITIONS_LISTED = 6
_POINTER = ("mouse", "hover")
_PUPIL = {
    "onset": Contrast("choice", BY_CHOICE, "Pupil after the onset, before C"),
    "feedback": Contrast(
        "opponent_choice",
        {"D": "with the other's D", "C": "with the other's C"},
        "Pupil after the feedback, with the other's D",
    ),
}
_CLASS_COLOURS = (
    style.COLOURS[2],
    style.COLOURS[0],
    style.COLOURS[5],
    style.COLOURS[1],
    style.COLOURS[4],
    style.PALE,
)


def attention(section: Section, study: Study, tables: Tables, rounds: Rounds) -> None:
    cohort, trials = rounds.cohort, rounds.analysed
    gaze, looks, moves = (
        cohort.rows(tables[name]).merge(trials[["participant", "trial"]])
        for name in ("trial_gaze", "aoi_looks", "transitions")
    )
    seen = gaze[gaze.valid_share > 0]
    fixations = _fixations_in(trials, cohort.rows(tables["fixations"]))
    sources = list(dict.fromkeys([*seen.source.unique(), *fixations.source.unique()]))
    without = trials.participant.nunique() - seen.participant.nunique()
    if not sources:
        section.heading("Looks")
    if seen.empty:
        section.notice(
            "Looks and their bearing on choice could not be computed, because no valid gaze was recorded."
        )
    elif without:
        section.notice(
            f"The results on looks leave out {apa.count(without, cohort.noun)} with no valid gaze."
        )
    for source in sources:
        name = SOURCE_NAMES.get(source, f"tracker {source}")
        section.heading(f"Looks ({name})")
        if len(sources) > 1:
            section.notice(
                "Looks come from several sources. Each is analysed on its own, and none are pooled."
            )
        games = seen[seen.source == source].groupby("participant").size()
        own_gaze, own_looks = (rows[rows.participant.isin(games.index)] for rows in (gaze, looks))
        if len(games):
            _sample(section, own_gaze, source, cohort.noun)
            _fixations(section, cohort, own_looks, name)
            _transitions(section, moves[moves.source == source], games, name)
            _transition_classes(section, cohort, own_gaze, name)
        if (fixations.source == source).any():
            heat_map(section, cohort, tables, fixations[fixations.source == source], name)
        if len(games):
            gaze_and_choice(section, study, rounds, own_gaze, own_looks, name)
        if source not in _POINTER:
            tracked = trials[trials.participant.isin(fixations.participant[fixations.source == source])]
            contrasts = dict(list(_PUPIL.items())[: 1 + cohort.block.settings.feedback])
            pupil_part(section, study, tables, cohort, tracked, contrasts, name)


def _fixations_in(trials: pd.DataFrame, fixations: pd.DataFrame) -> pd.DataFrame:
    """Each lasts only as long as it lies between its game's onset and the choice, as in the dwell times."""
    windows = trials[["participant", "trial", "choice_ms", "layout", *ARRANGEMENT]].assign(
        shown_ms=trials.onset_ms
    )
    found = fixations.astype({"trial": float}).merge(windows.astype({"trial": float}))
    return found.assign(
        duration_ms=np.minimum(found.offset_ms, found.choice_ms) - np.maximum(found.onset_ms, found.shown_ms)
    )


def _sample(section: Section, gaze: pd.DataFrame, source: str, noun: str) -> None:
    blind = int((gaze.valid_share == 0).sum())
    section.paragraph(
        "Looks are counted from each game's onset to the choice, for "
        f"{apa.count(gaze.participant.nunique(), noun)}.",
        "A fixation here is a stay of the pointer on a payoff, which uncovered it."
        if source == "hover"
        else f"The signal was valid for {gaze.valid_share.mean():.1%} of that time.",
        f"The means leave out {apa.count(blind, 'game')} with no valid signal." if blind else "",
    )


def _fixations(section: Section, cohort: Cohort, looks: pd.DataFrame, source: str) -> None:
    counts, dwell = (cohort.by_unit(looks, "aoi", measure) for measure in ("fixations", "dwell_ms"))
    own, other = (counts[list(aois)] for aois in (OWN_AOIS, OPPONENT_AOIS))
    totals = own.sum(axis=1), other.sum(axis=1)
    on_own, on_other = map(mean_sd, totals)
    section.paragraph(
        f"Fixations per game were {on_own} on own payoffs, and {on_other} on the other player's."
    )
    with section.attempt("The comparison of own with the other player's payoffs"):
        test = paired_t(*totals)
        section.sentences(f"The two {apa.differed(test.p)}, {apa.t_test(test)}.")
        verdict = "More" if test.difference > 0 else "Fewer"
        section.finding(
            "Fixations on own payoffs against the other's", apa.difference(test), test.p, verdict, minor=True
        )
    within_anova(section, own, "the number of fixations on own payoffs", "payoff")

    figure, panels = style.new_figure(columns=2, height=2.8)
    for letter, axes, wide, label in zip(
        "AB", panels, (counts, dwell), ("Fixations per game", "Dwell time per game (ms)"), strict=True
    ):
        style.plot_paired_bars(
            axes, {"Own": wide[list(OWN_AOIS)], "Other player's": wide[list(OPPONENT_AOIS)]}
        )
        axes.set_xticks(range(4), list("TRPS"))
        axes.set(title=letter, xlabel="Payoff", ylabel=label, ylim=(0, 1.15 * axes.get_ylim()[1]))
    panels[0].legend(loc="upper right")
    note = section.error_bars(marks="Error bars")
    section.figure(
        "fixations-by-aoi", figure, f"Looks at own and the other player's payoffs ({source})", note
    )
    rows = (
        [aoi, label, *_mean_and_sd(counts[aoi], 2), *_mean_and_sd(dwell[aoi], 0)]
        for aoi, label in AOI_LABELS.items()
        if aoi in counts
    )
    header = ["AOI", "Shows", "Fixations", "SD", "Dwell (ms)", "SD"]
    section.table(f"Mean fixations and dwell time per game, by AOI ({source})", header, rows, label_columns=2)


def _mean_and_sd(values: pd.Series, digits: int) -> list[str]:
    return [apa.number(values.mean(), digits), apa.number(values.std(), digits)]


def _transitions(section: Section, moves: pd.DataFrame, games: pd.Series, source: str) -> None:
    """`games` counts each participant's games with valid gaze."""
    per_game = moves.transitions / moves.participant.map(games).astype(float) / len(games)
    means = per_game.groupby([moves.from_aoi, moves.to_aoi]).sum()
    matrix = np.array([[means.get((start, end), 0.0) for end in PAYOFF_AOIS] for start in PAYOFF_AOIS])
    if not matrix.any():
        section.notice("Transitions could not be shown, because nobody moved directly between two payoffs.")
        return
    pairs = {
        f"{PAYOFF_AOIS[a]}–{PAYOFF_AOIS[b]}": matrix[a, b] + matrix[b, a]
        for a, b in itertools.combinations(range(len(matrix)), 2)
    }
    commonest = sorted(filter(pairs.get, pairs), key=lambda pair: -pairs[pair])[:TRANSITIONS_LISTED]
    section.sentences(
        f"There were {apa.number(matrix.sum())} direct transitions between payoffs per game.",
        "With both directions added, the commonest were",
        f"{apa.listing([f'{pair} ({apa.number(pairs[pair])})' for pair in commonest])}.",
    )
    np.fill_diagonal(matrix, np.nan)
    figure, [axes] = style.new_figure(height=3.7, width=style.COLUMN_WIDTH_IN)
    mesh = style.plot_grid(axes, matrix, PAYOFF_AOIS, PAYOFF_AOIS, apa.number)
    axes.set(xlabel="To", ylabel="From")
    figure.colorbar(mesh, label="Transitions per game").outline.set_visible(False)
    note = f"A transition is direct when no other fixation lies between. {AOI_KEY}"
    section.figure("transitions", figure, f"Direct transitions between payoffs ({source})", note)


def _transition_classes(section: Section, cohort: Cohort, gaze: pd.DataFrame, source: str) -> None:
    columns = {f"transitions_{name}": label for name, label in TRANSITION_CLASSES.items()}
    counts = gaze.groupby("participant")[list(columns)].sum().rename(columns=columns)
    shares = counts.div(counts.sum(axis=1), axis=0).dropna()
    if shares.empty:
        return
    cell, own_row, own_column, other_row, other_column, _ = shares.to_numpy().T
    kinds = np.array([own_row + own_column, other_row + other_column, cell])
    own, other, within = np.bincount(kinds.argmax(axis=0), minlength=3)
    section.paragraph(
        f"Of {apa.count(len(shares), cohort.noun)}, {own} moved most often between their own payoffs,",
        f"{other} between the other player's, and {within} within a cell, which compares the two.",
        "The exported table `wide` has each person's shares.",
    )
    layers = shares.to_numpy()[np.argsort(-kinds[0], kind="stable")].cumsum(axis=1).T
    figure, [axes] = style.new_figure(height=2.7)
    edges = np.arange(len(shares) + 1)
    for label, colour, top, bottom in zip(shares, _CLASS_COLOURS, layers, [0, *layers[:-1]], strict=True):
        axes.stairs(top, edges, baseline=bottom, fill=True, color=colour, label=label)
    axes.set(xlabel="Participants, by their share between own payoffs", ylabel="Share of transitions")
    axes.set(xlim=(0, len(shares)), ylim=(0, 1), xticks=[])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    note = "Rows are the participant's moves, and columns the other player's."
    section.figure(
        "transition-classes", figure, f"Each participant's classes of transitions ({source})", note
    )
    descriptives_table(
        section, f"Shares of the classes of transitions ({source})", "Class", cohort.units(shares)
    )
