"""The questionnaire as exports, verification, simulation and the report meet it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.tables.definition import Scope, TableDefinition
from analysis.tables.session_data import BlockData
from analysis.task import TaskAnalysis
from analysis.tasks.questionnaire.anonymity import public_questionnaire
from analysis.tasks.questionnaire.tables import parts_of, questionnaire_table
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.questionnaire.task import asked_items, games_block, scale_scores
from participants_db.records import BlockRecord

if TYPE_CHECKING:
    from analysis.report.blocks import Section
    from analysis.report.cohorts import Cohort, Tables
    from analysis.simulation.block import SimulatedBlock
    from analysis.study import Study

_ANSWER_MS = 8000


class QuestionnaireAnalysis(TaskAnalysis):
    always_exported = True
    private_outcomes = True  # its public table has the scores that may be shown

    def simulate(self, simulation: "SimulatedBlock") -> None:
        played = games_block(simulation.block)
        games = simulation.recorder.record.of(played).games if played else []
        slowest = max(games, key=lambda game: game.log.ticks).game if games else None
        for item in asked_items(simulation.block):
            simulation.now_ms += _ANSWER_MS
            answers = {part.id: simulation.person.answer(part, slowest) for part in item.parts()}
            simulation.recorder.answers(simulation.now_ms, answers)

    def verify(self, record: BlockRecord) -> Iterator[str]:
        parts = {part.id: part for item in record.block.settings.items for part in item.parts()}
        for answer in record.answers:
            if not (item := parts.get(answer.item)):
                yield f"{record.block.name} has no question {answer.item}"
            elif answer.value is not None and (
                (item.is_numeric and item.typed_answer(answer.value) is None)
                or (item.kind == "choice" and answer.value not in item.options)
            ):
                yield f"{answer.value!r} is not a valid answer to the question {item.id}"

    def tables(self, scope: Scope) -> list[TableDefinition]:
        return [questionnaire_table(scope)]

    def public_tables(self, scope: Scope) -> list[TableDefinition]:
        return [public_questionnaire(scope)]

    def write_bids(self, stem: Path, data: BlockData, tables: Mapping[str, TableDefinition]) -> None:
        """Nothing for each subject: the table goes under phenotype."""

    def outcomes(self, data: BlockData) -> dict[str, float]:
        scores = scale_scores(parts_of(data.block), data.record.last_answers())
        return {f"Score {name}": score for name, score in scores.items() if score is not None}

    def can_pool(self, one: AssignedBlock, other: AssignedBlock) -> bool:
        return one.settings.items == other.settings.items

    def report(self, study: "Study", tables: "Tables", cohort: "Cohort") -> "Section":
        from analysis.tasks.questionnaire.report import questionnaire_section

        return questionnaire_section(tables, cohort)
