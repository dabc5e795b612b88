"""Response times, and how they and the choices change over the rounds."""

import math

import numpy as np

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.comparisons import mean_sd, paired, trend, within_anova
from analysis.report.trial_models import Outcome, trial_model
from analysis.statistics import apa
from analysis.tasks.dilemma.report.choices import plot_levels
from analysis.tasks.dilemma.report.rounds import Rounds

STRETCHES = 10
BY_CHOICE = {"C": "before C", "D": "before D"}


def response_times(section: Section, rounds: Rounds) -> None:
    cohort, timed = rounds.cohort, rounds.analysed.dropna(subset="rt_s")
    section.heading("Response times")
    if timed.empty:
        section.notice("Response times could not be computed, because every game was shown twice.")
        return
    shown_again = len(rounds.analysed) - len(timed)
    section.paragraph(
        "Response times run from a game's onset to the response. Each participant counts with their median:",
        f"in seconds, {mean_sd(cohort.units(timed.groupby('participant').rt_s.median()))}.",
        f"They leave out {apa.count(shown_again, 'game')} shown again after a pause." if shown_again else "",
    )
    by_level = cohort.by_unit(timed, "level", "rt_s", "median")
    by_choice = cohort.by_unit(timed, "choice", "rt_s", "median").reindex(columns=list(BY_CHOICE))
    if rounds.levels_vary:
        within_anova(section, by_level, "response time", rounds.level_name)
    paired(section, by_choice.rename(columns=BY_CHOICE), "Response time")
    outcome = Outcome("log(rt_ms)", "gaussian", "Log response time")
    trial_model(section, cohort, timed, outcome, rounds.predictors, minor=True)

    figure, [spread, levels] = style.new_figure(columns=2, height=2.7)
    longest = math.ceil(timed.rt_s.quantile(0.99, interpolation="higher")) or 1
    spread.stairs(*np.histogram(timed.rt_s, 40, (0, longest)), fill=True, color=style.colour(0))
    spread.set(title="A", xlabel="Response time (s)", ylabel="Decisions", xlim=(0, longest))
    style.whole_ticks(spread.yaxis)
    plot_levels(levels, by_level if rounds.levels_vary else by_choice)
    caption = rounds.level_caption if rounds.levels_vary else "Choice"
    levels.set(title="B", xlabel=caption, ylabel="Median response time (s)")
    levels.set_ylim(0, 1.25 * levels.get_ylim()[1])
    beyond = int((timed.rt_s > longest).sum())
    cut = f", without the {beyond} slower than {longest} s" if beyond else ""
    note = f"A: all decisions{cut}. B: by {caption.lower()}. {section.error_bars()}"
    section.figure("response-times", figure, "Response times", note)


def learning(section: Section, rounds: Rounds) -> None:
    cohort, shown = rounds.cohort, rounds.played.query("timed_out == 0 and excluded == 0")
    count, training_games = rounds.played.place.max(), rounds.played.query("training == 0").place.min() - 1
    trials = rounds.analysed.assign(x=rounds.analysed.place / 10)
    section.heading("Learning over trials")
    trend(section, cohort, trials.assign(y=trials.cooperated), "cooperation", "trials", "per ten games", 3)
    trend(section, cohort, trials.assign(y=trials.rt_s), "response time", "trials", "s per ten games", 3)
    size = math.ceil(count / STRETCHES)
    # Stretches are counted from the end of training, so that none holds both kinds of game.
    places = shown.groupby((shown.place - training_games - 1) // size).place
    shown = shown.assign(middle=(places.transform("min") + places.transform("max")) / 2)
    figure, panels = style.new_figure(columns=2, height=2.7)
    curves = {"Cooperation rate": ("cooperated", "mean"), "Median response time (s)": ("rt_s", "median")}
    for letter, axes, (label, (column, summary)) in zip("AB", panels, curves.items(), strict=True):
        wide = cohort.by_unit(shown, "middle", column, summary)
        if training_games:
            axes.axvspan(0, training_games + 0.5, color=style.PALE, linewidth=0)
        style.plot_means(axes, wide.columns, wide, within=True)
        axes.set(title=letter, xlabel="Game", ylabel=label, xlim=(0, count + 0.5))
        style.whole_ticks(axes.xaxis)
    panels[0].set_ylim(-0.02, 1.02)
    panels[1].set_ylim(0, 1.25 * panels[1].get_ylim()[1])
    training = " The shaded training games are shown only here, and are in no test." * bool(training_games)
    note = f"Each point covers {apa.count(size, 'game')}. {section.error_bars()}{training}"
    section.figure("learning", figure, "Cooperation and response time over the games", note)
