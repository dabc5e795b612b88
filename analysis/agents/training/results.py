"""Trained runs as a table, with a row for all the seeds of one setting."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from analysis.agents.training.job import Job, Result, Run
from analysis.report.blocks import Section
from analysis.statistics import apa

HEADER = (
    *("Agent", "Seeds", "Finishes (%)", "Ten starts (%)", "No hazards (%)", "Time (s)", "Deaths"),
    *("In the air (%)", "Ladder jumps", "CPU (s)", "Wall (s)"),
)
NOTE = (
    "Each seed plays {runs} runs of each test, with sticky actions. Finishes: from the usual start, "
    "starting again after each death as people do. Ten starts: with one life. No hazards: from the ten "
    "starts, on a map that the agent never saw. Brackets hold the worst and the best seed. Time is the "
    "median of the finished games, and CPU and wall time are those of one training."
)


def results_section(runs: Sequence[Run]) -> Section:
    groups: dict[str, list[tuple[Job, Result]]] = defaultdict(list)
    section = Section("Results")
    for run in runs:
        if run.result:
            groups[run.job.name.rpartition("-")[0]].append((run.job, run.result))
    rows = [[name, len(group), *_cells(*zip(*group, strict=True))] for name, group in groups.items()]
    section.table("", HEADER, rows, NOTE.format(runs=runs[0].job.scale.test_runs))
    for name, group in groups.items():
        notes = [(job.seed, note) for job, result in group for note in result.notes]
        times = Counter(note for _, note in notes)
        remarks = (note if times[note] == len(group) else f"Seed {seed}: {note}" for seed, note in notes)
        if notes:
            section.paragraph(f"{name}.", *dict.fromkeys(remarks))
    return section


def _cells(jobs: Sequence[Job], results: Sequence[Result]) -> list[str]:
    def rate(test: str) -> str:
        shares = [100 * getattr(result, test) / jobs[0].scale.test_runs for result in results]
        spread = f" ({min(shares):.0f}–{max(shares):.0f})" if min(shares) < max(shares) else ""
        return f"{fmean(shares):.0f}{spread}"

    def mean(field: str, digits: int, factor: int = 1) -> str:
        return apa.number(factor * fmean(getattr(result, field) for result in results), digits)

    times = [seconds for result in results for seconds in result.finishing_s]
    return [
        *map(rate, ("as_people", "ten_starts", "no_hazards")),
        apa.number(median(times) if times else None, 1),
        mean("deaths", 1),
        mean("airborne", 0, 100),
        mean("ladder_jumps", 1),
        mean("cpu_s", 0),
        mean("wall_s", 0),
    ]
