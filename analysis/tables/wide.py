"""One row a participant with a column for each measure, as repeated-measures tests in SPSS take them."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.tables.definition import PARTICIPANT, Scope, TableDefinition, Values, as_parts, merge_columns
from analysis.tables.participants import KIND, STATUS, WORDING, identity, settings_column
from analysis.tables.session_data import SessionData
from analysis.task import TaskAnalysis
from experiment_protocols.protocol.blocks import AssignedBlock


def wide_table(
    scope: Scope, analyses: Mapping[str, TaskAnalysis], tables: list[TableDefinition]
) -> TableDefinition:
    """Of the tasks' own `tables`, it takes in those that have a `wide_prefix`."""
    taken_in = [table for table in tables if table.wide_prefix]
    columns = merge_columns(
        [
            *(PARTICIPANT, KIND, STATUS, *map(settings_column, analyses), WORDING),
            *(
                replace(column, name=_prefix(block) + column.name)
                for task, analysis in analyses.items()
                for block in scope.blocks_of(task)
                for column in analysis.wide_columns(block)
            ),
            *(replace(c, name=table.wide_prefix + c.name) for table in taken_in for c in table.columns[1:]),
        ]
    )
    nothing = dict.fromkeys(column.name for column in columns)

    def row(data: SessionData) -> Values:
        values = nothing | identity(data.session, analyses)
        for block in data.blocks:
            measures = analyses[block.block.task].wide_values(block)
            values |= {_prefix(block.block) + name: value for name, value in measures.items()}
        for table in taken_in:
            values |= {
                table.wide_prefix + name: v
                for part in as_parts(table.derive(data))
                for name, v in part.items()
            }
        return values

    meaning = "One row a participant, with a column for each measure, without training or excluded trials"
    return TableDefinition("wide", meaning, tuple(columns), row)


def _prefix(block: AssignedBlock) -> str:
    return "" if block.name == block.task else f"{block.name}_"
