"""What was looked at in the dilemma, apart for each source of looks."""

import itertools

import numpy as np
import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import by_participant, within_anova
from analysis.statistics import apa
from analysis.statistics.descriptives import describe
from analysis.statistics.means import paired_t
from analysis.tasks.dilemma.heat_map import ARRANGEMENT, heat_map
from analysis.tasks.dilemma.tables import AOI_LABELS
from experiment_protocols.tasks.dilemma.layout import OPPONENT_AOIS, OWN_AOIS, PAYOFF_AOIS

SOURCE_NAMES = {"simulated": "simulated gaze", "mouse": "the pointer, not gaze", "hover": "hovers, not gaze"}
AOI_KEY = "T = temptation, R = reward, P = punishment, S = sucker's payoff; s = own, c = the other player's."
TRANSITIONS_LISTED = 6


def attention(section: Section, tables: Tables, cohort: Cohort, trials: pd.DataFrame) -> None:
    gaze, looks, moves = (
        cohort.rows(tables[name]).query("training == 0")
        for name in ("trial_gaze", "aoi_looks", "transitions")
    )
    seen = gaze[gaze.valid_share > 0]
    fixations = _fixations_in(trials, cohort.rows(tables["fixations"]))
    sources = list(dict.fromkeys([*seen.source.unique(), *fixations.source.unique()]))
    without = trials.participant.nunique() - seen.participant.nunique()
    if seen.empty:
        section.notice("Fixations and transitions could not be computed, because no valid gaze was recorded.")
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
        if len(games):
            _sample(section, gaze[gaze.participant.isin(games.index)], source, cohort.noun)
            _fixations(section, looks[looks.participant.isin(games.index)], name)
            _transitions(section, moves[moves.source == source], games, name)
        if (fixations.source == source).any():
            heat_map(section, cohort, tables, fixations[fixations.source == source], name)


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


def _fixations(section: Section, looks: pd.DataFrame, source: str) -> None:
    counts, dwell = (by_participant(looks, "aoi", measure) for measure in ("fixations", "dwell_ms"))
    own, other = (counts[list(aois)] for aois in (OWN_AOIS, OPPONENT_AOIS))
    totals = own.sum(axis=1), other.sum(axis=1)
    on_own, on_other = (apa.mean_sd(describe(total)) for total in totals)
    section.paragraph(
        f"Fixations per game were {on_own} on own payoffs, and {on_other} on the other player's."
    )
    with section.attempt("The comparison of own with the other player's payoffs"):
        test = paired_t(*totals)
        section.sentences(f"The two {apa.differed(test.p)}, {apa.t_test(test)}.")
    within_anova(section, own, "the number of fixations on own payoffs", "payoff")

    figure, panels = style.new_figure(columns=2, height=2.8)
    for letter, axes, wide, label in zip(
        "AB", panels, (counts, dwell), ("Fixations per game", "Dwell time per game (ms)"), strict=True
    ):
        for series, (whose, aois) in enumerate({"Own": OWN_AOIS, "Other player's": OPPONENT_AOIS}.items()):
            style.plot_bars(axes, np.arange(4) + 0.4 * series - 0.2, wide[list(aois)], series, whose)
        axes.set_xticks(range(4), list("TRPS"))
        axes.set(title=letter, xlabel="Payoff", ylabel=label, ylim=(0, 1.15 * axes.get_ylim()[1]))
    panels[0].legend(loc="upper right")
    note = "Bars show the mean, with one standard error across participants."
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
