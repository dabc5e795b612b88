"""The dilemma's choices and response times."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import (
    INDEX_BAND,
    by_participant,
    descriptives_rows,
    index_levels,
    needs_bands,
    trend,
    within_anova,
)
from analysis.statistics import apa
from analysis.statistics.descriptives import describe
from analysis.statistics.means import paired_t
from analysis.study import Study
from analysis.tasks.dilemma.attention import attention
from analysis.tasks.dilemma.method import dilemma_method
from analysis.tasks.questionnaire.report import sample_sentence

BLOCKS = 10
ERROR_BARS = "Bars show one standard error across participants."


def dilemma_section(study: Study, tables: Tables, cohort: Cohort) -> Section:
    games = [game for block in cohort.blocks for game in block.settings.all_games]
    true_dilemma = all(game.is_dilemma for game in games)
    section = Section(
        cohort.title("Prisoner's Dilemma" if true_dilemma else "2 × 2 games"), simulated=cohort.simulated
    )
    banded = needs_bands([game.ci for game in games if game.ci])
    every_trial = cohort.rows(tables["dilemma_trials"])
    timeouts = int((every_trial.timed_out & (1 - every_trial.training)).sum())
    every_trial = every_trial.assign(
        cooperated=every_trial.cooperated.astype(float),
        level=index_levels(every_trial.ci.to_numpy(), banded) if true_dilemma else every_trial.game_class,
        rt_s=(every_trial.rt_ms / 1000).where(every_trial.shown_again == 0),
        place=every_trial.groupby("participant").cumcount() + 1,
    ).query("timed_out == 0")
    trials = every_trial[every_trial.training == 0]
    dilemma_method(section, study, cohort, sample_sentence(tables, cohort, trials.participant))
    if trials.empty:
        section.notice(
            "No result could be computed, because nobody made a decision after the training games."
        )
        return section
    section.sentences(
        f"The results leave out {apa.count(timeouts, 'round')} in which the time ran out." * bool(timeouts)
    )
    if true_dilemma:
        _cooperation(section, trials, banded)
    else:
        _choices_by_class(section, trials)
    _response_times(section, trials, "index" if true_dilemma else "class of game")
    _learning(section, every_trial)
    attention(section, tables, cohort, trials)
    if true_dilemma and "model" not in study.kinds:
        section.paragraph(
            "To add the comparison with cognitive models, run playlab model "
            "simulate, and include model records."
        )
    return section


def _choices_by_class(section: Section, trials: pd.DataFrame) -> None:
    rates = by_participant(trials, "level", "cooperated")
    section.heading("Choices")
    section.notice(
        "Not all of these games are Prisoner's Dilemmas, so they have no "
        "cooperation index, and are compared by "
        "class. Cooperation here means the move C, which gives R or S."
    )
    within_anova(section, rates, "the share of C", "class", table=True)
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    _plot_levels(axes, rates)
    axes.set(xlabel="Class of game", ylabel="Share of C", ylim=(0, 1))
    section.figure("choices-by-class", figure, "Choices by class of game", ERROR_BARS)
    rows = (row[:-2] for row in descriptives_rows(rates, 3))
    section.table("Share of C by class of game", ["Class", *apa.DESCRIPTIVES_HEADER[:-2]], rows)


def _plot_levels(axes: Axes, wide: pd.DataFrame) -> None:
    """Indices lie on a line, and classes do not."""
    if pd.api.types.is_numeric_dtype(wide.columns):
        style.plot_means(axes, wide.columns, wide)
        axes.set(xticks=wide.columns)
    else:
        style.plot_bars(axes, np.arange(len(wide.columns)), wide)
        style.name_ticks(axes, [str(name).replace("_", " ") for name in wide.columns])


def _cooperation(section: Section, trials: pd.DataFrame, banded: bool) -> None:
    rates = by_participant(trials, "level", "cooperated")
    overall = describe(trials.groupby("participant").cooperated.mean())
    section.heading("Cooperation")
    section.sentences(
        f"Over {apa.count(len(trials), 'analysed decision')}, the cooperation "
        f"rate was {apa.mean_sd(overall)}.",
        "The indices are too many to compare one by one, so they are put in bands of "
        f"{INDEX_BAND}, named by their middle."
        if banded
        else "",
    )
    slopes = trials.assign(x=trials.ci, y=trials.cooperated)
    trend(section, slopes, "cooperation", "the index", "per unit", digits=2)
    within_anova(section, rates, "cooperation", "index", table=True)
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    style.plot_means(axes, rates.columns, rates)
    axes.set(xlabel="Cooperation index", ylabel="Cooperation rate", ylim=(-0.02, 1.02), xticks=rates.columns)
    section.figure("cooperation-by-index", figure, "Cooperation by index", ERROR_BARS)
    rows = (row[:-2] for row in descriptives_rows(rates, 3))
    section.table("Cooperation rate by index", ["Index", *apa.DESCRIPTIVES_HEADER[:-2]], rows)


def _response_times(section: Section, trials: pd.DataFrame, factor: str) -> None:
    timed = trials.dropna(subset="rt_s")
    section.heading("Response times")
    if timed.empty:
        section.notice("Response times could not be computed, because every game was shown twice.")
        return
    shown_again = len(trials) - len(timed)
    section.sentences(
        "Response times run from a game's onset to the response, and each "
        "participant counts with their median:",
        f"in seconds, {apa.mean_sd(describe(timed.groupby('participant').rt_s.median()))}.",
        f"They leave out {apa.count(shown_again, 'game')} shown again after a pause." if shown_again else "",
    )
    by_index = by_participant(timed, "level", "rt_s", "median")
    within_anova(section, by_index, "response time", factor)
    by_choice = by_participant(timed, "choice", "rt_s", "median").reindex(columns=["C", "D"])
    with section.attempt("The comparison of response times by choice"):
        test = paired_t(by_choice.C, by_choice.D)
        cooperating, defecting = (apa.mean_sd(describe(times)) for _, times in by_choice.dropna().items())
        section.sentences(
            f"Among those who made both moves, the times to cooperate ({cooperating}) and to defect",
            f"({defecting}) {apa.differed(test.p)}, {apa.t_test(test)}.",
        )
    figure, [spread, levels] = style.new_figure(columns=2, height=2.7)
    longest = math.ceil(timed.rt_s.quantile(0.99, interpolation="higher")) or 1
    spread.stairs(*np.histogram(timed.rt_s, 40, (0, longest)), fill=True, color=style.colour(0))
    spread.set(title="A", xlabel="Response time (s)", ylabel="Decisions", xlim=(0, longest))
    style.whole_ticks(spread.yaxis)
    _plot_levels(levels, by_index)
    caption = "Cooperation index" if factor == "index" else factor.capitalize()
    levels.set(title="B", xlabel=caption, ylabel="Median response time (s)")
    levels.set_ylim(0, 1.25 * levels.get_ylim()[1])
    beyond = int((timed.rt_s > longest).sum())
    cut = f", without the {beyond} slower than {longest} s" if beyond else ""
    section.figure(
        "response-times", figure, "Response times", f"A: all decisions{cut}. B: by {factor}. {ERROR_BARS}"
    )


def _learning(section: Section, every_trial: pd.DataFrame) -> None:
    count, training_games = every_trial.place.max(), every_trial.place[every_trial.training == 0].min() - 1
    trials = every_trial[every_trial.training == 0].assign(x=lambda rows: rows.place / 10)
    section.heading("Learning over trials")
    trend(section, trials.assign(y=trials.cooperated), "cooperation", "trials", "per ten games", digits=3)
    trend(section, trials.assign(y=trials.rt_s), "response time", "trials", "s per ten games", digits=3)
    size = math.ceil(count / BLOCKS)
    # Blocks are counted from the end of training, so that none holds both kinds of game.
    block = (every_trial.place - training_games - 1) // size
    blocked = every_trial.assign(
        middle=every_trial.groupby(block).place.transform(lambda t: (t.min() + t.max()) / 2)
    )
    figure, panels = style.new_figure(columns=2, height=2.7)
    curves = {"Cooperation rate": ("cooperated", "mean"), "Median response time (s)": ("rt_s", "median")}
    for letter, axes, (label, (column, summary)) in zip("AB", panels, curves.items(), strict=True):
        wide = by_participant(blocked, "middle", column, summary)
        if training_games:
            axes.axvspan(0, training_games + 0.5, color=style.PALE, linewidth=0)
        style.plot_means(axes, wide.columns, wide)
        axes.set(title=letter, xlabel="Game", ylabel=label, xlim=(0, count + 0.5))
        style.whole_ticks(axes.xaxis)
    panels[0].set_ylim(-0.02, 1.02)
    panels[1].set_ylim(0, 1.25 * panels[1].get_ylim()[1])
    training = " The shaded training games are shown only here, and are in no test." * bool(training_games)
    note = f"Each point is a block of {apa.count(size, 'game')}. {ERROR_BARS}{training}"
    section.figure("learning", figure, "Cooperation and response time over the games", note)
