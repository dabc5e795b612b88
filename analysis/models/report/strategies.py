"""Strategy shares as a table."""

from analysis.models.data.decisions import DecisionGroup
from analysis.models.fitting.strategies import RESAMPLES, STRATEGIES, StrategyEstimate
from analysis.report.blocks import Section
from analysis.statistics import apa

MIN_FOR_INTERVALS = 20
_NOTE = (
    "Each {noun} is taken to follow one strategy in all supergames, and to make the other move by mistake "
    "with one probability, the tremble. Estimates are by maximum likelihood, and intervals are percentiles "
    "of {resamples:,} bootstrap resamples of the {unit}s."
)
_POOR_FIT_FROM = 0.25  # of the tremble; 0.5 is random play


def strategies_section(group: DecisionGroup, estimate: StrategyEstimate) -> Section:
    """The group's own notices, and then its shares."""
    section = Section("Strategies" + f": {group.label}" * bool(group.label), simulated=group.simulated)
    for notice in group.notices:
        section.notice(notice)
    describe_strategies(section, estimate, group.noun)
    return section


def describe_strategies(section: Section, estimate: StrategyEstimate, noun: str = "participant") -> None:
    """Adds the table of shares, and any cautions, for an estimate with the default number of resamples."""
    section.paragraph(
        f"Strategy shares were estimated from {apa.count(estimate.decisions, 'decision')} by",
        f"{apa.count(estimate.participants, noun)}.",
    )
    intervals = estimate.shares_ci95 or {}
    rows = [
        [f"{STRATEGIES[name].description} ({name})", *_cells(share, intervals.get(name))]
        for name, share in estimate.shares.items()
    ]
    rows.append(["Tremble", *_cells(estimate.tremble, estimate.tremble_ci95)])
    note = _NOTE.format(noun=noun, unit="group" if estimate.groups else noun, resamples=RESAMPLES)
    section.table("Strategy shares", ["Strategy", "Share", "95% CI"], rows, note)
    for caution in cautions(estimate, noun):
        section.notice(caution)


def cautions(estimate: StrategyEstimate, noun: str) -> list[str]:
    """What limits the trust that a reader can put in these shares."""
    found = [
        f"These data cannot tell {apa.listing(names)} apart. Only their total share is known, and it is "
        "shown split evenly."
        for names in estimate.indistinguishable
    ]
    if estimate.tremble >= _POOR_FIT_FROM:
        found.append(
            f"The strategies describe this play poorly: {estimate.tremble:.0%} of the moves depart from "
            "them, where random play gives 50%. Do not interpret the shares."
        )
    units, noun = (estimate.groups, "group") if estimate.groups else (estimate.participants, noun)
    if units == 1:
        found.append(f"There are no intervals, because there is only one {noun} to resample.")
    elif units < MIN_FOR_INTERVALS:
        found.append(f"With fewer than {MIN_FOR_INTERVALS} {noun}s, bootstrap intervals are too narrow.")
    return found


def _cells(value: float, interval: tuple[float, float] | None) -> list[str]:
    ends = f"[{apa.bounded(interval[0], 3)}, {apa.bounded(interval[1], 3)}]" if interval else apa.ABSENT
    return [apa.bounded(value, 3), ends]
