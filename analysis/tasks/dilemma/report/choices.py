"""What people chose: the model of single choices, and the rates by game and by the last outcome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.comparisons import INDEX_BAND, descriptives_table, mean_sd, trend, within_anova
from analysis.report.trial_models import Outcome, trial_model, varying
from analysis.statistics import apa
from analysis.tasks.dilemma.report.rounds import Rounds

OUTCOMES = ("Both C", "Own C, other D", "Own D, other C", "Both D")


def choices(section: Section, rounds: Rounds) -> None:
    cohort, trials = rounds.cohort, rounds.analysed
    rates = cohort.units(trials.groupby("participant").cooperated.mean())
    overall = mean_sd(rates)
    section.heading("Cooperation")
    if not rounds.by_index:
        section.notice(
            "Not all of these games are Prisoner's Dilemmas, so they have no cooperation index. Cooperation "
            "here means the move C, which gives R or S. C's advantage is what it pays more than D against a "
            "random move, as a share of the range of one's own payoffs."
        )
    lagged = "own_last" in rounds.predictors and varying(trials, ["own_last", "other_last"])
    first = int(trials[lagged].isna().any(axis=1).sum()) if lagged else 0
    section.paragraph(
        f"Over {apa.count(len(trials), 'analysed decision')}, the cooperation rate was {overall}.",
        f"The models leave out the {first:,} that had no last moves to follow." * bool(first),
        "Feedback was hidden, so the last moves are not predictors." * (not cohort.block.settings.feedback),
    )
    section.finding("Cooperation rate", f"{overall}, n = {apa.count(len(rates), section.unit)}")
    trial_model(section, cohort, trials, Outcome("cooperated", "binomial", "Cooperation"), rounds.predictors)
    if rounds.levels_vary:
        (_by_index if rounds.by_index else _by_class)(section, rounds)
    if cohort.block.settings.feedback:
        _after_each_outcome(section, rounds)


def plot_levels(axes: Axes, wide: pd.DataFrame, series: int = 0, label: str | None = None) -> None:
    """Indices lie on a line, and classes do not."""
    if pd.api.types.is_numeric_dtype(wide.columns):
        style.plot_means(axes, wide.columns, wide, series, label, within=True)
        axes.set(xticks=wide.columns)
    else:
        style.plot_categories(axes, wide, class_names(wide), within=True)


def class_names(wide: pd.DataFrame) -> list[str]:
    return [str(name).replace(" ", "\n", 1) for name in wide.columns]


def _by_index(section: Section, rounds: Rounds) -> None:
    trials = rounds.analysed
    rates = rounds.cohort.by_unit(trials, "level", "cooperated")
    section.heading("Cooperation by index")
    if rounds.banded:
        section.paragraph(
            f"The indices are too many to compare one by one, so they are put in bands of {INDEX_BAND}, "
            "named by their middle."
        )
    slopes = trials.assign(x=trials.ci, y=trials.cooperated)
    trend(section, rounds.cohort, slopes, "cooperation", "the index", "per unit", digits=2)
    within_anova(section, rates, "cooperation", "index", table=True)
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    plot_levels(axes, rates)
    axes.set(xlabel="Cooperation index", ylabel="Cooperation rate", ylim=(-0.02, 1.02))
    section.figure("cooperation-by-index", figure, "Cooperation by index", section.error_bars())
    descriptives_table(section, "Cooperation rate by index", "Index", rates, 3)


def _by_class(section: Section, rounds: Rounds) -> None:
    trials, cohort = rounds.analysed, rounds.cohort
    rates = cohort.by_unit(trials, "level", "cooperated")
    section.heading("Choices by class of game")
    within_anova(section, rates, "the share of C", "class", table=True)
    # A dominant move is also the better one against a random move.
    decided = trials[trials.advantage_of_c != 0]
    better = decided.assign(took=(decided.advantage_of_c > 0) == (decided.cooperated == 1))
    replies = cohort.by_unit(better, "level", "took").reindex(index=rates.index, columns=rates.columns)
    figure, panels = style.new_figure(columns=2, height=2.9)
    shares = {"Share of C": rates, "Share of best replies to a random move": replies}
    for letter, axes, (label, wide) in zip("AB", panels, shares.items(), strict=True):
        plot_levels(axes, wide)
        axes.set(title=letter, xlabel="Class of game", ylabel=label.replace(" to a", "\nto a"), ylim=(0, 1))
    note = f"Where one has a dominant move, that is the best reply. {section.error_bars()}"
    section.figure("choices-by-class", figure, "Choices by class of game", note)
    for label, wide in shares.items():
        descriptives_table(section, f"{label}, by class of game", "Class", wide, 3)


def _after_each_outcome(section: Section, rounds: Rounds) -> None:
    section.heading("Cooperation after each outcome")
    trials = rounds.analysed.dropna(subset=["own_last", "other_last"])
    if trials.empty:
        section.notice("This could not be computed, because no decision followed a known outcome.")
        return
    after = np.array(OUTCOMES)[(3 - 2 * trials.own_last - trials.other_last).astype(int)]
    rates = rounds.cohort.by_unit(trials.assign(after=after), "after", "cooperated")
    rates = rates.reindex(columns=list(OUTCOMES))
    section.paragraph(
        "Someone who reciprocates cooperates more after the other's C. The model above tests this.",
        "These rates also reflect who reaches each outcome, since only cooperators reach the first two.",
    )
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN)
    style.plot_categories(axes, rates, [name.replace(", ", ",\n") for name in OUTCOMES], within=True)
    axes.set(xlabel="The round before", ylabel="Cooperation rate", ylim=(0, 1))
    section.figure("after-each-outcome", figure, "Cooperation after each outcome", section.error_bars())
    descriptives_table(section, "Cooperation after each outcome", "The round before", rates, 3)
