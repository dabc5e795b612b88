"""From gaze to choice, for one source of looks."""

import numpy as np
import pandas as pd

from analysis.report import style
from analysis.report.blocks import NOT_SIGNIFICANT, Section
from analysis.report.comparisons import left_out_sentence, paired, trend, within_anova
from analysis.report.trial_models import varying
from analysis.statistics import apa, require
from analysis.statistics.anova import factorial_anova
from analysis.statistics.means import one_sample_t
from analysis.statistics.prediction import FOLDS, held_out_log_odds, log_loss
from analysis.study import Study
from analysis.tasks.dilemma.report.choices import class_names, plot_levels
from analysis.tasks.dilemma.report.rounds import Rounds
from analysis.tasks.dilemma.report.timing import BY_CHOICE
from analysis.tasks.dilemma.scan_paths import C_ROW, IN_C_ROW
from experiment_protocols.tasks.dilemma.layout import OPPONENT_AOIS, OWN_AOIS, PAYOFF_AOIS

COURSE_MS, STEP_MS = 2000, 100
_MOMENTS_MS = np.arange(-COURSE_MS, 0, STEP_MS) + STEP_MS / 2
_ROWS = {True: "after a last look in C's row", False: "after one in D's row"}


def gaze_and_choice(
    section: Section, study: Study, rounds: Rounds, gaze: pd.DataFrame, looks: pd.DataFrame, source: str
) -> None:
    """`gaze` and `looks` hold the source's rows of `trial_gaze` and `aoi_looks`."""
    keys = ["participant", "trial"]
    by_aoi = looks[looks.aoi.isin(PAYOFF_AOIS)].pivot(
        index=keys, columns="aoi", values=["fixations", "dwell_ms"]
    )
    by_aoi.columns = by_aoi.columns.map(
        lambda name: name[1] if name[0] == "fixations" else f"dwell_{name[1]}"
    )
    trials = rounds.analysed.merge(gaze.loc[gaze.valid_share > 0, [*keys, "last_payoff"]]).join(by_aoi, keys)
    section.heading(f"From gaze to choice ({source})")
    if trials.last_payoff.isna().all():
        section.notice("This could not be computed, because nobody looked at a payoff before a choice.")
        return
    _by_choice_and_game(section, rounds, trials, source)
    trials = trials.dropna(subset="last_payoff").assign(last_in_c=lambda rows: rows.last_payoff.isin(C_ROW))
    _towards_the_choice(section, study, rounds, trials, source)
    with section.attempt("The prediction of held-out choices"):
        _prediction(section, rounds, trials, source)


def _by_choice_and_game(section: Section, rounds: Rounds, trials: pd.DataFrame, source: str) -> None:
    cohort = rounds.cohort
    means = {
        choice: cohort.units(trials[trials.choice == choice].groupby("participant")[list(PAYOFF_AOIS)].mean())
        for choice in BY_CHOICE
    }
    cells = pd.concat(means, axis=1)
    with section.attempt("The ANOVA on looks by choice"):
        anova = factorial_anova(cells, {"choice": 2, "payoff": len(PAYOFF_AOIS)}, {})
        require("choice:payoff" in anova.effects, anova.not_computed.get("choice:payoff", ""))
        effect = anova.effects["choice:payoff"]
        section.paragraph(
            f"The spread of fixations over the payoffs {apa.differed(effect.tests[effect.correction].p)} by",
            f"choice: for the choice × payoff interaction, {apa.corrected_f(effect, effect.tests)}.",
            left_out_sentence(cells, section.unit),
        )
    figure, panels = style.new_figure(
        columns=1 + rounds.levels_vary, height=2.9, width=style.COLUMN_WIDTH_IN + 2 * rounds.levels_vary
    )
    style.plot_paired_bars(panels[0], {f"Before {choice}": cells[choice] for choice in BY_CHOICE})
    panels[0].set_xticks(range(len(PAYOFF_AOIS)), PAYOFF_AOIS)
    panels[0].set(title="A" * rounds.levels_vary, xlabel="Payoff", ylabel="Fixations per game")
    if rounds.levels_vary:
        whose = {"Own payoffs": OWN_AOIS, "The other's": OPPONENT_AOIS}
        totals = {
            label: cohort.by_unit(trials.assign(total=trials[list(aois)].sum(axis=1)), "level", "total")
            for label, aois in whose.items()
        }
        own, other = totals.values()
        within_anova(section, own + other, "the number of fixations on payoffs", rounds.level_name)
        if rounds.by_index:
            for series, (label, wide) in enumerate(totals.items()):
                plot_levels(panels[1], wide, series, label)
        else:
            style.plot_paired_bars(panels[1], totals)
            style.name_ticks(panels[1], class_names(own))
        panels[1].set(title="B", xlabel=rounds.level_caption, ylabel="Fixations per game", ylim=(0, None))
    for axes in panels:
        style.legend_above(axes)
    title = f"Looks by choice{f' and by {rounds.level_name}' * rounds.levels_vary} ({source})"
    note = f"C's row holds {apa.listing(C_ROW)}. {section.error_bars()}"
    section.figure("looks-by-choice", figure, title, note)


def _towards_the_choice(
    section: Section, study: Study, rounds: Rounds, trials: pd.DataFrame, source: str
) -> None:
    cohort = rounds.cohort
    by_row = (
        cohort.by_unit(trials, "last_in_c", "cooperated").reindex(columns=list(_ROWS)).rename(columns=_ROWS)
    )
    section.paragraph("Only looks at payoffs count here, since one at a button would give the choice away.")
    paired(section, by_row, "Cooperation", 2, "Cooperation after a last look in C's row")
    courses = {choice: _time_course(study, rounds, trials[trials.choice == choice]) for choice in BY_CHOICE}
    gap = (
        (courses["C"] - courses["D"])
        .rename_axis(index="participant", columns="x")
        .melt(ignore_index=False, value_name="y")
    )
    measure, over = "the lead of C's row before C over that before D", f"the last {COURSE_MS / 1000:g} s"
    trend(
        section,
        cohort,
        gap.reset_index().astype({"x": float}),
        measure,
        over,
        "per second",
        digits=2,
        noun="moment",
    )

    figure, [last, course] = style.new_figure(columns=2, height=2.9, ratios=(2, 3))
    style.plot_categories(last, by_row, ["C's row", "D's row"], within=True)
    last.set(title="A", xlabel="Last look at a payoff", ylabel="Cooperation rate", ylim=(0, 1))
    both = {
        f"Before {c}": cohort.units(each.reindex(trials.participant.unique())) for c, each in courses.items()
    }
    style.plot_bands(course, _MOMENTS_MS / 1000, both)
    course.set(title="B", xlabel="Time to the response (s)", ylabel="Share of looks in C's row")
    course.set(xlim=(-COURSE_MS / 1000, 0), xticks=np.linspace(-COURSE_MS / 1000, 0, 5), ylim=(0, 1))
    course.legend(loc="upper left", ncols=2, borderaxespad=0.2)
    note = (
        f"B takes the looks at payoffs, and ends where fewer than half of the {section.unit}s made any. "
        + section.error_bars(marks="Bars and bands")
    )
    section.figure("last-look", figure, f"The last look, and the time before the choice ({source})", note)


def _time_course(study: Study, rounds: Rounds, trials: pd.DataFrame) -> pd.DataFrame:
    """By participant and second before the response: the share in C's row, of the looks at a payoff."""
    shares = {}
    for code, numbers in trials.groupby("participant").trial:
        data = study.data(str(code)).block(rounds.cohort.block_name)
        measures = data.attention.measures
        place, aoi = measures.order.T
        counts = np.isin(data.trials["trial"][place], numbers) & (aoi >= 0) & (aoi < len(PAYOFF_AOIS))
        onset, offset = (measures.spans_ms - data.trials["end_ms"][place, None])[counts].T
        looking = (onset[:, None] <= _MOMENTS_MS) & (offset[:, None] > _MOMENTS_MS)
        totals = looking.sum(axis=0)
        shares[code] = looking[IN_C_ROW[aoi[counts]]].sum(axis=0) / np.where(totals, totals, np.nan)
    return pd.DataFrame.from_dict(shares, "index", float, list(_MOMENTS_MS / 1000))


def _prediction(section: Section, rounds: Rounds, trials: pd.DataFrame, source: str) -> None:
    known = trials[varying(trials, list(rounds.predictors))]
    # A round with no last moves is one in which gaze may tell the most, so it stays, with a mark.
    known = pd.get_dummies(known.assign(first=known.isna().any(axis=1)), drop_first=True).fillna(0)
    dwell = trials[[f"dwell_{aoi}" for aoi in PAYOFF_AOIS]]
    shares = dwell.div(dwell.sum(axis=1), axis=0).fillna(0).iloc[:, 1:].assign(last=trials.last_in_c)
    designs = {"Without gaze": known, "With gaze": known.join(shares)}
    scores = {}
    for name, design in designs.items():
        log_odds = held_out_log_odds(
            trials.cooperated, design.loc[:, design.nunique() > 1], trials.participant
        )
        each = {"right": (log_odds > 0) == trials.cooperated, "loss": log_loss(trials.cooperated, log_odds)}
        scores[name] = rounds.cohort.units(pd.DataFrame(each).groupby(trials.participant).mean())
    without, with_gaze = scores.values()
    test = one_sample_t(without.loss - with_gaze.loss, what="subjects' gains")
    # Predictors that tell nothing make a prediction a little worse, so only a gain is a result.
    gained = test.difference > 0 and test.p < apa.ALPHA
    section.paragraph(
        f"Each participant's rounds were cut into {FOLDS} stretches, and each stretch was predicted by a",
        "logistic mixed model fitted to the others.",
        f"Gaze {'improved' if gained else 'did not significantly improve'} the prediction of these",
        f"{len(trials):,} held-out choices: {with_gaze.right.mean():.1%} were right with it and",
        f"{without.right.mean():.1%} without, and the gain in log loss was {apa.number(test.difference, 3)}",
        f"a choice, 95% CI {apa.interval(test.ci95, 3)}, {apa.t_test(test)}.",
    )
    section.finding(
        "Held-out prediction with gaze",
        apa.difference(test, 3),
        test.p,
        "Better" if gained else NOT_SIGNIFICANT,
    )
    rows = (
        [name, apa.number(100 * each.right.mean(), 1), apa.number(each.loss.mean(), 3)]
        for name, each in scores.items()
    )
    note = (
        "Both models have an intercept for each participant, and the game and last moves as far as the model "
        "of cooperation has them. Gaze adds each payoff's share of the dwell time, and the row of the last "
        "look. A coin toss has a log loss of 0.693."
    )
    section.table(
        f"Prediction of held-out choices ({source})", ["Model", "Right (%)", "Log loss"], rows, note
    )
