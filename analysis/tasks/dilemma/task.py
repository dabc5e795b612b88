"""The dilemma as exports, verification, simulation and the report meet it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from analysis.tables.definition import Coded, Column, Scope, TableDefinition, Values
from analysis.tables.session_data import BlockData, SessionData
from analysis.task import TaskAnalysis
from analysis.tasks.dilemma import pairs, wide
from analysis.tasks.dilemma.predictors import with_predictors
from analysis.tasks.dilemma.scan_paths import TRANSITION_CLASSES, transitions_by_class
from analysis.tasks.dilemma.tables import AOI_LABELS, dilemma_trials, round_values
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.dilemma.layout import LABELS, PAYOFF_AOIS, layouts_of
from experiment_protocols.tasks.dilemma.match import Match, Round
from experiment_protocols.tasks.dilemma.plan import orientations
from participants_db.records import BlockRecord

if TYPE_CHECKING:
    from analysis.report.blocks import Section
    from analysis.report.cohorts import Cohort, Tables
    from analysis.simulation.block import SimulatedBlock
    from analysis.study import Study


class DilemmaAnalysis(TaskAnalysis):
    aoi_labels = AOI_LABELS
    always_exported = True

    def simulate(self, simulation: "SimulatedBlock") -> None:
        from analysis.tasks.dilemma.player import ScriptedPlayer

        ScriptedPlayer(simulation).play()

    def verify(self, record: BlockRecord) -> Iterator[str]:
        block, geometry = record.block, record.session.geometry
        match, layouts = Match(block), layouts_of(block, geometry) if geometry and record.trials else {}
        for trial in record.trials:
            stored, planned, place = (
                Round.from_data(trial.data),
                match.planned,
                f"{block.name} trial {trial.trial}",
            )
            if stored.label not in (*LABELS, None) or (stored.label is None) != trial.timed_out:
                yield f"{place} is not a round of this protocol"
            played = match.replay(trial.data)
            was = stored._asdict() | {
                name: getattr(trial, name) for name in ("training", "layout", "paid_points")
            }
            now = (*played, planned.training, planned.layout, played.points * planned.paid)
            for (name, value), replayed in zip(was.items(), now, strict=True):
                if value != replayed:
                    yield f"{place}: {name} is stored as {value}, but replays as {replayed}"
            x, y, key = map(trial.data.get, ("click_x", "click_y", "key"))
            if (
                stored.label
                and x is not None
                and y is not None
                and not layouts[trial.layout].buttons[stored.label].contains(x, y)
            ):
                yield f"{place}: the click at {x:g}, {y:g} is not on button {stored.label}"
            if stored.label and key not in (None, block.settings.keys[stored.label - 1]):
                yield f"{place}: the key {key} is not that of row {stored.label}"

    def verify_pairs(self, record: BlockRecord, others: Mapping[str, BlockRecord]) -> Iterator[str]:
        return pairs.disagreements(record, others)

    def tables(self, scope: Scope) -> list[TableDefinition]:
        in_pairs = any(block.pair_play for block in scope.blocks_of(self.name))
        return [
            with_predictors(dilemma_trials(scope)),
            *([pairs.pair_fixations(scope, self)] if in_pairs else []),
        ]

    def participant_columns(self) -> Sequence[Column]:
        return (
            Column(
                "cooperation_label", "integer", "The button, 1 or 2, that cooperated; empty if that changed"
            ),
            Column("trials", "integer", "Rounds played in the dilemma"),
        )

    def participant_values(self, data: SessionData) -> Values:
        blocks = data.blocks_of(self.name)
        rows = {
            each.cooperation_row
            for d in blocks
            for each in orientations(d.block.settings, d.block.levels).values()
        }
        trials = sum(len(block.record.trials) for block in blocks)
        return {"cooperation_label": rows.pop() if len(rows) == 1 else None, "trials": trials}

    def wide_columns(self, block: AssignedBlock) -> Sequence[Column]:
        return wide.wide_columns(block.settings)

    def wide_values(self, data: BlockData) -> Values:
        return wide.wide_values(data)

    def look_source(self, block: AssignedBlock) -> str | None:
        return "hover" if block.settings.reveal_on_hover else None

    def trial_gaze_columns(self) -> Sequence[Column]:
        return [
            Column(f"{which}_payoff", "text", f"The {which} payoff that was fixated", labels=AOI_LABELS)
            for which in ("first", "last")
        ] + [
            Column(f"transitions_{name}", "integer", f"Direct moves between payoffs: {label.lower()}")
            for name, label in TRANSITION_CLASSES.items()
        ]

    def trial_gaze_values(self, data: BlockData) -> Values:
        first, last = data.attention.measures.first_and_last(len(PAYOFF_AOIS))
        counts = transitions_by_class(data.attention.measures)
        return {
            "first_payoff": Coded(first, PAYOFF_AOIS),
            "last_payoff": Coded(last, PAYOFF_AOIS),
            **{f"transitions_{name}": count for name, count in counts.items()},
        }

    def outcomes(self, data: BlockData) -> dict[str, float]:
        cooperated = round_values(data)["cooperated"]
        made = cooperated[data.analysed & ~np.isnan(cooperated)]
        return ({"Cooperation rate": float(made.mean())} if len(made) else {}) | data.median_response_time()

    def can_pool(self, one: AssignedBlock, other: AssignedBlock) -> bool:
        """One model needs the same predictors in every round."""
        kinds = [
            (each.is_dilemma, each.feedback, bool(each.supergames)) for each in (one.settings, other.settings)
        ]
        return kinds[0] == kinds[1]

    def report(self, study: "Study", tables: "Tables", cohort: "Cohort") -> "Section | None":
        from analysis.tasks.dilemma.report.section import dilemma_section

        return dilemma_section(study, tables, cohort)

    def model_sections(self, study: "Study") -> list["Section"]:
        from analysis.models.store.read_study import report_sections

        return report_sections(study)
