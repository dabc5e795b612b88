"""A task's part in this layer: its tables, its verification, its scripted player and its report section."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.tables.definition import Column, Scope, TableDefinition, Values
from analysis.tables.session_data import BlockData, SessionData
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.registry import installed_tasks, load_part
from experiment_protocols.protocol.resolved import Protocol
from participants_db.records import BlockRecord

if TYPE_CHECKING:
    from analysis.report.blocks import Section
    from analysis.report.cohorts import Cohort, Tables
    from analysis.simulation.block import SimulatedBlock
    from analysis.study import Study


class TaskAnalysis:
    """Subclass this, and register the class as `TASK.analysis`. With none, a task's trials still export."""

    # What the keys of a trial's data mean. A key that is not here is exported too, but as private if it is
    # text.
    columns: Sequence[Column] = ()
    aoi_labels: Mapping[str, str] = {}  # the AOIs that matter most come first
    differences: Sequence[str] = ()  # the outcomes that the report tests against zero
    private_outcomes = False  # outcomes stay out of a public archive
    always_exported = False  # its tables and columns are there, empty, even if no session ran it

    def __init__(self, name: str) -> None:
        self.name = name

    def simulate(self, simulation: "SimulatedBlock") -> None:
        """Plays the block as a scripted participant. Without it, `playlab simulate` refuses the task."""
        raise NotImplementedError

    def verify(self, record: BlockRecord) -> Iterable[str]:
        """Each way in which the stored block differs from what its rules and input give."""
        return ()

    def verify_pairs(self, record: BlockRecord, others: Mapping[str, BlockRecord]) -> Iterable[str]:
        """For a block between people: where it disagrees with the same block of the others, given by uid."""
        return ()

    # Tables

    def tables(self, scope: Scope) -> list[TableDefinition]:
        """By default `TASK_trials`, with a column for each key of the trials' data."""
        from analysis.tables.trials import trials_table

        return [trials_table(self.name, self.columns, scope)]

    def public_tables(self, scope: Scope) -> list[TableDefinition]:
        """For the public archive, which then drops every private column."""
        return self.tables(scope)

    def participant_columns(self) -> Sequence[Column]:
        return ()

    def participant_values(self, data: SessionData) -> Values:
        return {}

    def wide_columns(self, block: AssignedBlock) -> Sequence[Column]:
        """The block's columns of `wide`. Those of a block with a name of its own get it as a prefix."""
        return ()

    def wide_values(self, data: BlockData) -> Values:
        return {}

    def look_source(self, block: AssignedBlock) -> str | None:
        """The source's name, if the block stores looks of its own in place of a tracker's."""
        return None

    def trial_gaze_columns(self) -> Sequence[Column]:
        return ()

    def trial_gaze_values(self, data: BlockData) -> Values:
        return {}

    def replays(self, data: BlockData) -> dict[str, Any]:
        """For `Study.replays`."""
        return {}

    def write_bids(self, stem: Path, data: BlockData, tables: Mapping[str, TableDefinition]) -> None:
        """By default the rows of `TASK_trials`, as events. `stem` is how the files' paths begin."""
        from analysis.export.bids_events import write_trials

        write_trials(stem, data, tables[f"{self.name}_trials"])

    # The report

    def outcomes(self, data: BlockData) -> dict[str, float]:
        """The participant's main results by their captions, from the trials that `data.analysed` marks.

        They are exported, and the report compares conditions and blocks on them.
        """
        return data.median_response_time()

    def can_pool(self, one: AssignedBlock, other: AssignedBlock) -> bool:
        """Whether one section can cover a block's two conditions."""
        return True

    def report(self, study: "Study", tables: "Tables", cohort: "Cohort") -> "Section | None":
        """By default a description of the outcomes. None for a block without results, such as practice."""
        from analysis.report.outcomes import outcomes_section

        return outcomes_section(study, tables, cohort)

    def warnings(self, tables: "Tables") -> Iterable[str]:
        """For the top of the report."""
        return ()

    def model_sections(self, study: "Study") -> list["Section"]:
        """Asked for only where models or agents played the task."""
        return []


@cache
def analysis_of(task: str, installed: bool = True) -> TaskAnalysis:
    return ((installed and load_part(task, "analysis")) or TaskAnalysis)(task)


def analyses_for(protocols: Iterable[Protocol]) -> dict[str, TaskAnalysis]:
    """By task: those that are always exported, and those that the protocols run."""
    blocks = [block for protocol in protocols for block in protocol.blocks.values()]
    tasks = [task for task in installed_tasks() if analysis_of(task).always_exported]
    return {
        task: analysis_of(task, all(block.installed for block in blocks if block.task == task))
        for task in [*tasks, *(block.task for block in blocks)]
    }
