"""Each participant's main results, and with whom the report analyses them."""

from functools import cache

from analysis.report.cohorts import cohorts
from analysis.tables.definition import BLOCK, Column, Scope, TableDefinition, Values, by_column, table
from analysis.tables.participants import KIND
from analysis.tables.session_data import SessionData


def outcomes_table(scope: Scope, public: bool) -> TableDefinition:
    @cache
    def numbers(whole: bool) -> dict[tuple[str, str], int]:
        """By code and block."""
        tasks = dict.fromkeys(task for protocol in scope.protocols for task in protocol.tasks)
        found = (cohort for task in tasks for cohort in cohorts(scope.sessions, task, whole=whole))
        return {(code, each.block_name): n for n, each in enumerate(found, 1) for code in each.codes}

    @table(
        "outcomes",
        "One row for each main result of each block, without training trials and excluded trials",
        Column("task", "text", "The block's task"),
        BLOCK,
        Column("measure", "text", "What was measured, as the report names it"),
        Column("value", "number", "The participant's result"),
        Column(
            "report_cohort",
            "integer",
            "Equal for people of one kind in one block of one study, whose conditions the report compares. "
            "It numbers them in this export only",
        ),
        Column("report_section", "integer", "Likewise for those whom one section of the report covers"),
        Column("is_difference", "flag", "The measure is a difference, which the report tests against zero"),
        KIND,
    )
    def outcomes(data: SessionData) -> Values | None:
        session = data.session
        return by_column(
            [
                {
                    "task": block.block.task,
                    "block": block.block.name,
                    "measure": caption,
                    "value": float(value),
                    "report_cohort": numbers(True).get((session.code, block.block.name)),
                    "report_section": numbers(False).get((session.code, block.block.name)),
                    "is_difference": caption in block.analysis.differences,
                    "kind": session.kind,
                }
                for block in data.blocks
                if session.kind != "model" and not (public and block.analysis.private_outcomes)
                for caption, value in block.analysis.outcomes(block).items()
            ]
        )

    return outcomes
