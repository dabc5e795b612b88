"""Nine splits side by side, of which one is clicked."""

from app.screens.scene import ACCENT, BLUE, LINE, ORANGE, PAPER, TINT, Label, Panel, Scene, Shape, unit_of
from app.session.block_run import BlockRun
from app.session.task import TaskRunner
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.tasks.svo.task import ITEMS, item_order, option_boxes
from participants_db.records import Trial

CONFIRMATION_S, BLANK_S = 0.6, 0.3


class SvoRunner(TaskRunner):
    def run(self, run: BlockRun) -> None:
        for item in item_order(self.block)[run.done :]:
            response = run.get_response(self._scene(item, run.geometry), option_boxes(run.geometry))
            assert response.value
            own, other = ITEMS[item][response.value - 1]
            run.save_trial(response, {"item": item, "option": response.value, "own": own, "other": other})
            run.show_for("confirmation", self._scene(item, run.geometry, response.value), CONFIRMATION_S)
            run.show_for("blank", [], BLANK_S)  # two items may look nearly the same

    def trial_scene(self, trial: Trial, geometry: Geometry) -> Scene:
        return self._scene(trial.data["item"], geometry, trial.data["option"])

    def _scene(self, item: int, geometry: Geometry, chosen: int | None = None) -> Scene:
        boxes, text, unit = (
            option_boxes(geometry),
            self.block.text,
            unit_of((geometry.width_px, geometry.height_px)),
        )
        first = boxes[1]

        def halves(box: Box, own: str, other: str, size: int, bold: bool) -> list[Shape]:
            upper = box._replace(height=box.height // 2)
            return [
                Label(upper, own, size, BLUE, bold=bold),
                Label(upper._replace(top=upper.bottom), other, size, ORANGE, bold=bold),
            ]

        question = text("svo_question", number=item_order(self.block).index(item) + 1, count=len(ITEMS))
        captions = Box(first.left - first.width * 5 // 2, first.top, first.width * 9 // 4, first.height)
        shapes = [
            Label(
                Box(0, first.top - 6 * unit, geometry.width_px, 4 * unit), question, unit * 5 // 4, bold=True
            ),
            *halves(captions, text("svo_you"), text("svo_other"), unit, False),
        ]
        for (option, box), (own, other) in zip(boxes.items(), ITEMS[item], strict=True):
            look = (TINT, ACCENT) if option == chosen else (PAPER, LINE)
            shapes += [Panel(box, *look, unit // 3), *halves(box, str(own), str(other), unit * 5 // 4, True)]
        return shapes
