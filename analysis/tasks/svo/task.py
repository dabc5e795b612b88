"""The SVO measure as exports, verification, simulation and the report meet it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from analysis.tables.definition import Column, Values
from analysis.tables.session_data import BlockData
from analysis.task import TaskAnalysis
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.svo.task import ITEMS, TYPES, angle_deg, item_order, option_boxes, svo_type
from participants_db.records import BlockRecord

if TYPE_CHECKING:
    from analysis.report.blocks import Section
    from analysis.report.cohorts import Cohort, Tables
    from analysis.simulation.block import SimulatedBlock
    from analysis.study import Study


class SvoAnalysis(TaskAnalysis):
    columns = (
        Column("item", "integer", "The item of the slider measure, 1 to 6"),
        Column("option", "integer", "The split that was chosen, 1 to 9 from the left"),
        Column("own", "integer", "What it gives the participant", "points"),
        Column("other", "integer", "What it gives the other person", "points"),
    )

    def simulate(self, simulation: "SimulatedBlock") -> None:
        """The more cooperative a person is, the more weight they give to the other's points."""
        angle, rng = math.radians(42 + 20 * simulation.person.cooperativeness), simulation.rng
        for item in item_order(simulation.block):
            worth = [
                own * math.cos(angle) + other * math.sin(angle) + rng.normal(0, 2)
                for own, other in ITEMS[item]
            ]
            option = worth.index(max(worth)) + 1
            own, other = ITEMS[item][option - 1]
            simulation.look_at(option_boxes(simulation.geometry)[option])
            simulation.trial(
                2000 + rng.gamma(3, 1500), {"item": item, "option": option, "own": own, "other": other}
            )

    def verify(self, record: BlockRecord) -> Iterator[str]:
        for trial, item in zip(record.trials, item_order(record.block), strict=False):
            data, option = trial.data, trial.data["option"]
            if data["item"] != item or dict(enumerate(ITEMS[item], 1)).get(option) != (
                data["own"],
                data["other"],
            ):
                yield f"{trial.block} trial {trial.trial} is not a split of item {item}"
            elif "click_x" in data and not record.aois[1][f"option_{option}"].contains(
                data["click_x"], data["click_y"]
            ):
                yield f"{trial.block} trial {trial.trial}: the click is not on option {option}"

    def wide_columns(self, block: AssignedBlock) -> Sequence[Column]:
        return (
            Column(
                "svo_angle",
                "number",
                "Social value orientation; empty unless all six were answered and none is excluded",
                "degrees",
            ),
            Column("svo_type", "text", f"The angle's category: {', '.join(TYPES)}"),
        )

    def wide_values(self, data: BlockData) -> Values:
        if data.analysed.sum() < len(ITEMS):
            return {}
        angle = angle_deg([(trial.data["own"], trial.data["other"]) for trial in data.record.trials])
        return {"svo_angle": angle, "svo_type": svo_type(angle)}

    def outcomes(self, data: BlockData) -> dict[str, float]:
        return {"SVO angle (°)": values["svo_angle"]} if (values := self.wide_values(data)) else {}

    def report(self, study: "Study", tables: "Tables", cohort: "Cohort") -> "Section":
        from analysis.report.outcomes import outcomes_section

        section = outcomes_section(study, tables, cohort)
        people = (self.wide_values(study.data(code).block(cohort.block.name)) for code in cohort.codes)
        if types := Counter(values["svo_type"] for values in people if values):
            rows = (
                [name.capitalize(), types[name], f"{100 * types[name] / types.total():.0f}"] for name in TYPES
            )
            note = (
                "The slider measure and its boundaries are those of Murphy, Ackermann and Handgraaf (2011)."
            )
            section.table("Social value orientation by category", ["Category", "n", "%"], rows, note)
        return section
