"""The platformer's measures, compared across versions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import by_participant, descriptives_rows, left_out_sentence, within_anova
from analysis.statistics import apa
from analysis.statistics.anova import one_way_anova
from analysis.statistics.descriptives import quartiles
from analysis.statistics.nonparametric import cochran_q, friedman, kruskal_wallis, pearson_chi_square
from analysis.statistics.survival import log_rank
from analysis.study import Study
from analysis.tasks.platformer.finishing import finishing
from analysis.tasks.platformer.level_maps import paths, version_pictures
from analysis.tasks.platformer.method import platformer_method
from analysis.tasks.platformer.order import order_effects, self_reports
from analysis.tasks.questionnaire.report import sample_sentence

LEAST_EXPECTED_COUNT = 5


@dataclass(frozen=True)
class Measure:
    column: str
    heading: str
    name: str
    axis: str
    by_ranks: bool
    """As in the thesis: times and deaths are skewed, so they are compared by ranks."""


MEASURES = (
    Measure("time_s", "Finishing time", "finishing time", "Finishing time (s)", by_ranks=True),
    Measure("deaths", "Deaths", "the number of deaths", "Deaths", by_ranks=True),
    Measure("unique_states", "Unique states", "the number of unique states", "Unique states", by_ranks=False),
)


def platformer_section(study: Study, tables: Tables, cohort: Cohort) -> Section:
    section = Section(cohort.title("Platformer"), simulated=cohort.simulated)
    settings = cohort.block.settings
    started = cohort.rows(tables["platformer_games"])
    games = started.dropna(subset="success")
    platformer_method(section, study, cohort, sample_sentence(tables, cohort, games.participant))
    version_pictures(section, settings)
    if games.empty:
        section.notice("No result could be computed, because no game was played to its end.")
        return section
    versions = [name for name in settings.play if (games.game == name).any()]
    within = settings.design == "within" and len(settings.play) > 1
    if unplayed := [name for name in settings.play if name not in versions]:
        section.notice(f"Nobody played {apa.listing(unplayed)} to its end, so no result covers it.")
    section.sentences(
        f"The results cover {apa.count(len(games), 'game')}.",
        f"They leave out {apa.count(len(started) - len(games), 'unfinished game')}."
        if len(started) > len(games)
        else "",
        f"They include {games.interrupted.sum()} that had been interrupted and resumed."
        if games.interrupted.any()
        else "",
    )
    _success(section, _by_version(games, "success", versions), within)
    for measure in MEASURES:
        _measure(section, _by_version(games, measure.column, versions), measure, within)
    finishing(section, games, versions, settings.time_limit_s, within)
    if within:
        order_effects(section, games, versions, len(settings.play))
        _first_games(section, games[games.position == 1], versions)
    else:
        section.notice(
            "Order effects and the repeated-measures tests (Friedman, Cochran's Q) could not be computed, "
            "because each participant played one game."
        )
    self_reports(section, cohort, tables, started, versions)
    paths(section, study, games, cohort.block)
    return section


def _by_version(games: pd.DataFrame, column: str, versions: list[str]) -> pd.DataFrame:
    return by_participant(games, "game", column).reindex(columns=versions)


def _success(section: Section, wide: pd.DataFrame, within: bool) -> None:
    won, lost = (wide == 1).sum(), (wide == 0).sum()
    section.heading("Success")
    section.sentences(
        f"The princess was reached in {won.sum()} of {apa.count(won.sum() + lost.sum(), 'game')}."
    )
    if within:
        with section.attempt("Cochran's Q on success"):
            q = cochran_q(wide)
            section.sentences(
                f"By Cochran's test, success {apa.differed(q.p)} by version, {apa.chi_square(q, 'Q')}.",
                left_out_sentence(wide),
            )
            section.finding("Success by version", apa.brief(q, "Q"), q.p, "Differs")
    _success_counts(
        section, wide, "It treats a participant's games as unrelated, so prefer Q." if within else ""
    )
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    for counts, bottom, label, fill, ink in (
        (won, 0, "Reached the princess", style.colour(0), "white"),
        (lost, won, "Timed out", style.colour(4), style.INK),
    ):
        bars = axes.bar(range(len(counts)), counts, 0.65, bottom, color=fill, label=label)
        axes.bar_label(bars, [str(n or "") for n in counts], label_type="center", color=ink, fontsize=7)
    style.name_ticks(axes, list(wide.columns))
    style.whole_ticks(axes.yaxis)
    axes.set(xlabel="Version", ylabel="Games", ylim=(0, 1.2 * (won + lost).max()))
    axes.legend(loc="upper center", ncols=2, borderaxespad=0)
    section.figure("success", figure, "Successes and timeouts by version")


def _success_counts(section: Section, wide: pd.DataFrame, caution: str = "") -> None:
    with section.attempt("Pearson's test on success"):
        test = pearson_chi_square([(wide == 1).sum(), (wide == 0).sum()])
        sparse = test.min_expected < LEAST_EXPECTED_COUNT
        section.sentences(
            f"By Pearson's test, success {apa.differed(test.p)} by version, {apa.chi_square(test)}.",
            f"The smallest expected count was {apa.number(test.min_expected, 1)}, so this p is rough."
            if sparse
            else "",
            caution,
        )


def _measure(section: Section, wide: pd.DataFrame, measure: Measure, within: bool) -> None:
    section.heading(measure.heading)
    header, rows = (
        ["Version", *apa.DESCRIPTIVES_HEADER],
        descriptives_rows(wide, 2 if measure.by_ranks else 1),
    )
    if not within:
        _between_people(section, wide, measure, is_main=True)
    elif measure.by_ranks:
        with section.attempt(f"Friedman's test on {measure.name}"):
            test = friedman(wide)
            section.sentences(
                f"By Friedman's test, {measure.name} {apa.differed(test.p)} by "
                f"version, {apa.chi_square(test)}.",
                left_out_sentence(wide),
            )
            section.finding(f"{measure.heading} by version", apa.brief(test), test.p, "Differs")
            header.append("Mean rank")
            rows = [[*row, apa.number(rank)] for row, rank in zip(rows, test.mean_ranks, strict=True)]
    else:
        within_anova(section, wide, measure.name, "version", table=True)
    note = (
        "Q1 and Q3 are quartiles, as SPSS computes them. "
        "W and p are Shapiro–Wilk's test of normality, which needs three or more values that vary."
    )
    section.table(f"{measure.axis} by version", header, rows, note)
    note = (
        "Boxes span the quartiles around the median. Whiskers reach the "
        "farthest value within 1.5 box lengths."
    )
    section.figure(
        measure.heading.lower(), _boxplots(wide, measure.axis), f"{measure.heading} by version", note
    )


def _between_people(section: Section, wide: pd.DataFrame, measure: Measure, is_main: bool = False) -> None:
    with section.attempt(f"The comparison of {measure.name}"):
        if measure.by_ranks:
            ranked = kruskal_wallis(list(wide.to_numpy().T))
            name, p, result = "By the Kruskal–Wallis test", ranked.p, apa.chi_square(ranked, "H")
            if is_main:
                section.finding(f"{measure.heading} by version", apa.brief(ranked, "H"), p, "Differs")
        else:
            anova = one_way_anova(wide.to_numpy().ravel(), np.tile(np.arange(wide.shape[1]), len(wide)))
            name, p, result = "In a one-way ANOVA", anova.p, apa.f_test(anova)
        section.sentences(f"{name}, {measure.name} {apa.differed(p)} by version, {result}.")


def _first_games(section: Section, first: pd.DataFrame, versions: list[str]) -> None:
    section.heading("First games only")
    section.sentences(
        "A first game owes nothing to practice, so these tests compare versions between participants."
    )
    _success_counts(section, _by_version(first, "success", versions))
    for measure in MEASURES:
        _between_people(section, _by_version(first, measure.column, versions), measure)
    with section.attempt("The log-rank test on first games"):
        test = log_rank(first.time_s, first.success, first.game)
        section.sentences(
            f"With timeouts censored, the first games {apa.differed(test.p)}, "
            f"log-rank {apa.chi_square(test)}."
        )


def _boxplots(wide: pd.DataFrame, label: str) -> Figure:
    """Matplotlib's own quartiles are not SPSS's, and the boxes must agree with the table."""
    boxes = []
    for _, column in wide.items():
        values = column.dropna().to_numpy()
        q1, median, q3 = quartiles(values)
        near = np.abs(values - (q1 + q3) / 2) <= 2 * (q3 - q1)
        ends = {"whislo": min(values[near].min(), q1), "whishi": max(values[near].max(), q3)}
        boxes.append({"q1": q1, "med": median, "q3": q3, "fliers": values[~near], **ends})
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    line = {"color": style.INK, "linewidth": 0.8}
    axes.bxp(
        boxes,
        range(len(boxes)),
        widths=0.55,
        patch_artist=True,
        boxprops={"facecolor": "#cfe5f3", "edgecolor": style.INK, "linewidth": 0.8},
        medianprops={"color": style.colour(0), "linewidth": 1.8, "solid_capstyle": "butt"},
        flierprops={"markersize": 3, "markeredgewidth": 0.6, "markeredgecolor": style.GREY},
        whiskerprops=line,
        capprops=line,
    )
    style.name_ticks(axes, list(wide.columns))
    style.whole_ticks(axes.yaxis)
    top = max(np.nanmax(wide), 1)
    axes.set(xlabel="Version", ylabel=label, ylim=(-0.03 * top, 1.05 * top))
    return figure
