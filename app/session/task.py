"""A task's part in this layer: how it runs, and what the console and a replay show of it."""

from typing import TYPE_CHECKING, Any, NamedTuple

from PIL.Image import Image

from app.screens.clips import Clip, TrialClips
from app.screens.prose import Figure
from app.screens.scene import Scene, Size
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.registry import load_part
from participants_db.records import BlockRecord, Trial

if TYPE_CHECKING:
    from app.session.block_run import BlockRun


class Chip(NamedTuple):
    """A small note under a block's progress bar."""

    name: str
    text: str = ""
    tone: str = ""  # ok, warning, active, or none


class Progress(NamedTuple):
    done: int
    total: int
    chips: tuple[Chip, ...] = ()


class TaskRunner:
    """Subclass this, and register the class as `TASK.app`. Only `run` is required."""

    def __init__(self, block: AssignedBlock) -> None:
        self.block, self.settings = block, block.settings

    def run(self, run: "BlockRun") -> None:
        """Runs whatever is left of the block: `run.done` trials are stored already."""
        raise PlaylabError(
            f"The task {self.block.task} is not installed in a version that can run this block."
        )

    def instructions(self) -> list[str]:
        """By default the text `TASK_instructions`. One that an earlier block showed is not shown again."""
        key = f"{self.block.task}_instructions"
        return [self.block.text(key)] if self.block.has_text(key) else []

    def figure(self, size: Size) -> Figure | None:
        """What `{table}` draws in the instructions, and what the comprehension questions show."""
        return None

    def progress(self, record: BlockRecord) -> Progress:
        """The block is over when `done` reaches `total`."""
        return Progress(len(record.trials), self.block.rules.trial_count(self.block))

    def closing_text(self, record: BlockRecord) -> str:
        """A page that comes at the end of the session, before the payment."""
        return ""

    def preview(self, run: "BlockRun") -> None:
        """Shows each screen to a scripted participant. Override it if `run` needs a real window."""
        self.run(run)

    def mirror(self, state: Any) -> Image | None:
        """The participant's screen, from what the task put into `run.state.mirror_state` as JSON."""
        return None

    def trial_scene(self, trial: Trial, geometry: Geometry) -> Scene | None:
        """A stored trial's screen, for the default replay."""
        return None

    def replay_parts(self, record: BlockRecord) -> list[str]:
        """The names that `replay --game` takes for this block."""
        geometry = record.session.geometry
        can_draw = record.trials and geometry and self.trial_scene(record.trials[0], geometry) is not None
        return [self.block.name] if can_draw else []

    def clips(self, record: BlockRecord, part: str, gaze: Samples | None) -> list[Clip]:
        clips = TrialClips(record, gaze, lambda trial, *_: self.trial_scene(trial, clips.geometry) or ())
        return [clips.clip(trial) for trial in record.trials]


def runner_for(block: AssignedBlock) -> TaskRunner:
    return ((block.stored.installed and load_part(block.task, "app")) or TaskRunner)(block)
