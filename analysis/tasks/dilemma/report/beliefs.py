"""The ratings given in each round, such as a belief about the other's move, against the choices."""

import numpy as np
import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.comparisons import mean_sd, paired
from analysis.tasks.dilemma.report.rounds import Rounds
from analysis.tasks.dilemma.tables import QUESTION_PREFIX
from experiment_protocols.protocol.forms import Item

MOST_BANDS = 5


def beliefs(section: Section, rounds: Rounds) -> None:
    asked = {item.id: item for block in rounds.cohort.blocks for item in block.settings.questions}
    for item in (item for item in asked.values() if item.is_numeric):
        name = item.id.replace("_", " ").capitalize()
        trials = rounds.analysed.assign(
            answer=pd.to_numeric(rounds.analysed[QUESTION_PREFIX + item.id], "coerce")
        )
        section.heading(f"{name} against choice")
        if trials.answer.isna().all():
            section.notice("This could not be computed, because nobody answered the question.")
        else:
            _against_choice(section, rounds, trials.dropna(subset="answer"), item, name)


def _against_choice(section: Section, rounds: Rounds, trials: pd.DataFrame, item: Item, name: str) -> None:
    cohort, digits = rounds.cohort, 1 if item.most - item.least > 10 else 2
    overall = cohort.units(trials.groupby("participant").answer.mean())
    others = trials.opponent_choice.dropna()
    wording = cohort.block.fill(item.text, cooperate="C", defect="D")
    section.paragraph(
        f"“{wording}” was answered from {item.least} to {item.most}: {mean_sd(overall, digits)}.",
        "It came after the choice and before any feedback, so an answer may follow from the choice.",
        f"The other player chose C in {(others == 'C').mean():.0%} of these rounds." if len(others) else "",
    )
    comparisons = {
        "choice": ("after one's own C", "after one's own D"),
        "opponent_choice": ("in rounds where the other chose C", "where they chose D"),
    }
    for (column, phrases), whose in zip(comparisons.items(), ("one's own", "the other's"), strict=True):
        wide = cohort.by_unit(trials, column, "answer").reindex(columns=["C", "D"]).set_axis(phrases, axis=1)
        paired(section, wide, name, digits, f"{name} with {whose} C", minor=column != "choice")
    middles = _band_middles(trials.answer, item)
    banded = trials.assign(
        band=middles, other=(trials.opponent_choice == "C").where(trials.opponent_choice.notna())
    )
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    for series, (label, column) in enumerate({"Own move": "cooperated", "The other's move": "other"}.items()):
        wide = cohort.by_unit(banded.astype({column: float}), "band", column)
        style.plot_means(axes, wide.columns, wide, series, label, within=True)
    axes.set(xlabel=name, ylabel="Share of C", ylim=(-0.02, 1.02), yticks=np.linspace(0, 1, 6))
    style.whole_ticks(axes.xaxis)
    style.legend_above(axes)
    bands = f"Answers are put in {MOST_BANDS} bands of equal width. " * (not middles.equals(trials.answer))
    section.figure(item.id, figure, f"Both players' moves by {name.lower()}", bands + section.error_bars())


def _band_middles(answers: pd.Series, item: Item) -> pd.Series:
    if item.most - item.least < 2 * MOST_BANDS:
        return answers
    width = (item.most - item.least) / MOST_BANDS
    return item.least + width * (((answers - item.least) // width).clip(0, MOST_BANDS - 1) + 0.5)
