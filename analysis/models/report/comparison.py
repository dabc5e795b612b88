"""The models' part of the report, and of `playlab model compare`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.data.players import Group
from analysis.models.fitting.prediction import HELD_OUT_SHARE, Prediction, compare_predictions
from analysis.models.report.behaviour import describe_behaviour
from analysis.models.sarl.parameters import MODELS, Model
from analysis.models.simulation.runs import PAPER_RUNS, run_seeds, simulate, simulate_yoked
from analysis.report.blocks import Section
from analysis.statistics import apa
from analysis.statistics.means import holm, paired_t


@dataclass(frozen=True)
class ComparisonOptions:
    """`model` plays new runs where the study holds none under the same settings."""

    pool: Pool
    seed: int = 1
    model: Model = MODELS["sarl"]


def comparison_sections(
    people: Sequence[Group], runs: Sequence[Group], options: ComparisonOptions
) -> list[Section]:
    """A section for each group of people, and one for each group of runs that matches no people."""
    sections = [_comparison_section(group, _with_same_settings(group, runs), options) for group in people]
    return sections + [runs_section(group) for group in runs if not _with_same_settings(group, people)]


def runs_section(runs: Group) -> Section:
    section = Section(f"Simulated {runs.label}", simulated=True)
    section.paragraph(_runs_sentence(runs, ""), "No people are compared with them here.")
    describe_behaviour(section, [runs])
    return section


def _with_same_settings(group: Group, others: Sequence[Group]) -> list[Group]:
    return [other for other in others if other.settings == group.settings]


def _comparison_section(people: Group, stored_runs: list[Group], options: ComparisonOptions) -> Section:
    section = Section(people.title("Comparison with models"), simulated=people.simulated)
    for notice in people.notices:
        section.notice(notice)
    for runs in stored_runs or [_fresh_runs(people, options)]:
        if len(stored_runs) > 1:
            section.heading(f"Against {runs.model}")
        origin = "from the store" if stored_runs else f"made for this comparison with seed {options.seed}"
        section.paragraph(
            f"The model was not fitted to the {apa.count(len(people.players), people.noun)} for this part.",
            _runs_sentence(runs, f", {origin}"),
        )
        describe_behaviour(section, [people, runs])
    describe_predictions(section, people, options)
    return section


def _fresh_runs(people: Group, options: ComparisonOptions) -> Group:
    if people.settings is None:
        return simulate_yoked(options.model, people, options.seed)
    return simulate(options.model, people.settings, run_seeds(options.seed, PAPER_RUNS))


def _runs_sentence(runs: Group, origin: str) -> str:
    made = f"The results rest on {apa.count(len(runs.players), 'simulated run')} of {runs.model}{origin}."
    if runs.settings is None:
        return f"{made} Each met one player's games and recorded opponents, who could not react to it."
    games, training = len(runs.settings.games), runs.settings.training_games
    return (
        f"{made} Each played {apa.count(games, 'game')}, of which the last {games - training} are analysed."
    )


def describe_predictions(section: Section, group: Group, options: ComparisonOptions) -> None:
    """Adds the table of held-out prediction."""
    section.heading("Prediction of held-out choices")
    with section.attempt("The prediction of held-out choices"):
        predictions = compare_predictions(group, options.pool, options.seed)
        best = predictions[0]
        section.paragraph(
            f"The last {HELD_OUT_SHARE:.0%} of each {group.noun}'s analysed games were held out:",
            f"{apa.count(sum(map(len, best.likelihoods)), 'choice')} by",
            f"{apa.count(len(best.likelihoods), group.noun)}.",
            "Every model was fitted to the earlier games, with individual parameters around those of the",
            "group. It then predicted each held-out choice from the payoffs and the moves before it.",
            f"Best by log loss: {best.title}.",
        )
        rows = (
            [
                each.title,
                each.parameter_count,
                apa.number(each.losses.mean(), 3),
                f"{each.accuracies.mean():.1%}",
                *gap,
            ]
            for each, gap in zip(predictions, _gaps(section, predictions), strict=True)
        )
        note = (
            f"Means over {group.noun}s. Log loss is in nats a choice: lower is better, and a coin toss "
            f"scores {np.log(2):.3f}. The gap to the best model has a paired t test, with p adjusted by "
            "Holm's method. The parameters of the strategy mixture are the group's, and the others are each "
            f"{group.noun}'s."
        )
        header = ["Model", "Parameters", "Log loss", "Correct", "Gap", "95% CI", "p"]
        section.table("Held-out prediction", header, rows, note)


def _gaps(section: Section, predictions: Sequence[Prediction]) -> list[list[str]]:
    """Each model's gap to the best, with its interval and p."""
    best, *others = (prediction.losses for prediction in predictions)
    tested = [[apa.ABSENT] * 2] * len(others)
    with section.attempt("The tests of the gaps between models"):
        tests = [paired_t(losses, best) for losses in others]
        adjusted = holm([test.p for test in tests])
        tested = [
            [apa.interval(test.ci95, 3), apa.p_cell(p)] for test, p in zip(tests, adjusted, strict=True)
        ]
    gaps = [apa.number((losses - best).mean(), 3) for losses in others]
    return [["", "", ""], *([gap, *cells] for gap, cells in zip(gaps, tested, strict=True))]
