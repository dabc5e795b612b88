"""First rounds over the supergames, and the strategies that people follow within them."""

from typing import Any

import pandas as pd

from analysis.models.data.decisions import scored_decisions
from analysis.models.fitting.strategies import RESAMPLES, STRATEGIES, StrategyEstimate, estimate_strategies
from analysis.models.report.strategies import cautions
from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.report.trial_models import Outcome, trial_model
from analysis.statistics import apa
from analysis.tasks.dilemma.report.rounds import Rounds


def supergames(section: Section, rounds: Rounds) -> None:
    cohort, first = rounds.cohort, rounds.analysed.query("period == 1")
    section.heading("First rounds")
    section.paragraph("A first round is played with no history, so it shows how willing someone is to begin.")
    predictors = {"supergames_before": "ten supergames later"} | rounds.predictors
    played = first.assign(supergames_before=(first.supergame - 1) / 10)
    trial_model(
        section, cohort, played, Outcome("cooperated", "binomial", "First-round cooperation"), predictors
    )
    _over_supergames(section, rounds)
    section.heading("Strategies")
    if cohort.block.settings.feedback and rounds.by_index:
        _strategies(section, rounds)
    else:
        section.notice("Strategy shares are left out, because they need a Prisoner's Dilemma with feedback.")


def _by_condition(rows: pd.DataFrame, cohort: Cohort) -> dict[str, pd.DataFrame]:
    """In the protocol's order, by the levels of the factors that vary."""
    parts = {
        ", ".join(part.protocol.condition[factor] for factor in cohort.factors): rows[
            rows.participant.isin(part.codes)
        ]
        for part in cohort.by_condition()
    }
    return {name: part for name, part in parts.items() if len(part)}


def _over_supergames(section: Section, rounds: Rounds) -> None:
    cohort, parts = rounds.cohort, _by_condition(rounds.analysed, rounds.cohort)
    if len(parts) > len(style.COLOURS):
        parts = {"": rounds.analysed}
    figure, panels = style.new_figure(columns=2, height=2.8 + 0.6 * (len(parts) > 1), sharey=True)
    for axes, title, first_only in zip(
        panels, ("A  First rounds", "B  All rounds"), (True, False), strict=True
    ):
        for series, (name, rows) in enumerate(parts.items()):
            wide = cohort.by_unit(rows[rows.period == 1] if first_only else rows, "supergame", "cooperated")
            if len(parts) == 1:
                style.plot_means(axes, wide.columns, wide, within=True)
            else:
                look: dict[str, Any] = {
                    "color": style.colour(series),
                    "marker": style.MARKERS[series],
                    "markersize": 3,
                }
                axes.plot(wide.columns, wide.mean(), linewidth=1, label=name if first_only else None, **look)
        axes.set(title=title, xlabel="Supergame", ylim=(-0.02, 1.02))
        style.whole_ticks(axes.xaxis)
    panels[0].set_ylabel("Cooperation rate")
    note = section.error_bars()
    if len(parts) > 1:
        figure.legend(
            loc="outside lower center", ncols=min(len(parts), 6), title=", ".join(cohort.factors).capitalize()
        )
        note = f"Each line is the mean over a condition's {section.unit}s."
    section.figure("supergames", figure, "Cooperation over the supergames", note)


def _strategies(section: Section, rounds: Rounds) -> None:
    cohort, estimates = rounds.cohort, {}
    for name, rows in _by_condition(rounds.played.dropna(subset="supergame"), cohort).items():
        with section.attempt(f"The strategy shares{f' for {name}' * bool(name)}"):
            estimates[name] = estimate_strategies(scored_decisions(rows, cohort.noun)[0])
    if not estimates:
        return
    strategies = "; ".join(f"{name}, {each.description.lower()}" for name, each in STRATEGIES.items())
    section.paragraph(
        "Each participant is taken to follow one strategy in all supergames, and to make the other move by",
        "mistake with one probability, the tremble (Dal Bó & Fréchette, 2011). Estimates are by maximum",
        f"likelihood, with 95% percentile intervals from {RESAMPLES:,} bootstrap resamples of the",
        f"{section.unit}s.",
    )
    header = [", ".join(cohort.factors).capitalize(), "n", *STRATEGIES, "Tremble"]
    rows_of_table = [row for name, estimate in estimates.items() for row in _rows(name or "All", estimate)]
    section.table("Strategy shares", header, rows_of_table, f"{strategies}.")
    concerned: dict[str, list[str]] = {}
    for name, estimate in estimates.items():
        commonest = max(estimate.shares, key=estimate.shares.__getitem__)
        evidence = f"{commonest} = {apa.bounded(estimate.shares[commonest])}"
        section.finding(
            f"Commonest strategy{f' for {name}' * bool(name)}", evidence, minor=len(estimates) > 1
        )
        for caution in cautions(estimate, "participant"):
            concerned.setdefault(caution, []).append(name)
    for caution, names in concerned.items():
        section.notice(caution if len(names) == len(estimates) else f"For {'; '.join(names)}: {caution}")


def _rows(name: str, estimate: StrategyEstimate) -> list[list[object]]:
    rows: list[list[object]] = [
        [name, estimate.participants, *map(apa.bounded, [*estimate.shares.values(), estimate.tremble])]
    ]
    if estimate.shares_ci95 and estimate.tremble_ci95:
        intervals = [*estimate.shares_ci95.values(), estimate.tremble_ci95]
        rows.append(["", "", *(f"[{apa.bounded(low)}, {apa.bounded(high)}]" for low, high in intervals)])
    return rows
