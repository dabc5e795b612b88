"""The task in the PsychoPy window."""

from app.screens.scene import INK, Label, Scene, unit_of
from app.session.block_run import BlockRun
from app.session.task import TaskRunner
from experiment_protocols.equipment.geometry import Box, Geometry
from participants_db.records import Trial
from stroop.rules import KEYS, stimuli

INKS = {"red": "#d01c1c", "green": "#108a2e", "blue": "#1456c4"}


class StroopRunner(TaskRunner):
    def run(self, run: BlockRun) -> None:
        for stimulus in stimuli(self.block)[run.done :]:
            word = self._word(f"stroop_{stimulus.word}", INKS[stimulus.ink], run.geometry)
            run.fixation(self.settings.fixation_s, then=word)
            response = run.get_response(word, KEYS, self.settings.deadline_s)
            run.save_trial(response, stimulus.data(response.value))
            if response.value != stimulus.ink:
                text = "stroop_wrong" if response.value else "stroop_too_slow"
                run.show_for("feedback", self._word(text, INK, run.geometry), 0.7)

    def trial_scene(self, trial: Trial, geometry: Geometry) -> Scene:
        return self._word(f"stroop_{trial.data['word']}", INKS[trial.data["ink"]], geometry)

    def _word(self, key: str, colour: str, geometry: Geometry) -> Scene:
        size = geometry.width_px, geometry.height_px
        box = Box.around(size[0] / 2, size[1] / 2, size[0] / 2, size[1] / 4)
        return [Label(box, self.block.text(key), 3 * unit_of(size), colour, bold=True)]
