"""How large a training run is: the thesis's published settings, and smaller ones that suit two cores."""

import math
from typing import Any, Literal

from experiment_protocols.protocol.settings import Settings

View = Literal["crop", "screen"]
STICKY = 0.25  # as in the Arcade Learning Environment


class Scale(Settings):
    """The hyperparameters of a job. run.json stores them under these names."""

    # What the agent sees and does.
    crop_size: int
    crop_shrink: int
    screen_shrink: int
    clone_view: View  # also that of the recipes that build on the clone
    frames: int
    repeat: int  # ticks for which an action is held

    # Double DQN. All periods count steps of the environment.
    steps: int
    mini_game_steps: int
    episode_s: int  # or the protocol's limit, if that is less
    games: int  # played side by side
    learning_rate: float
    batch: int
    sticky: float  # while learning; without it, a jump is learnt for the last possible tick
    discount: float = 0.9
    target_period: int = 2000
    memory: int
    update_period: int = 4
    last_epsilon: float = 0.05

    # The clone and the explorer.
    clone_updates: int
    explorer_steps: int = 8_000_000
    distil_updates: int = 30_000

    test_runs: int

    def with_length(self, factor: float) -> "Scale":
        """With every number of steps and updates multiplied by `factor`."""
        lengths = ("steps", "mini_game_steps", "clone_updates", "explorer_steps", "distil_updates")
        return self.model_copy(update={name: math.ceil(getattr(self, name) * factor) for name in lengths})

    def view(self, view: View) -> dict[str, Any]:
        """The environment's options for this view."""
        shrink = self.crop_shrink if view == "crop" else self.screen_shrink
        return {"observation": view, "size": self.crop_size, "shrink": shrink, "repeat": self.repeat}


SCALES = {
    "default": Scale(
        crop_size=48,
        crop_shrink=4,
        screen_shrink=8,
        clone_view="crop",
        frames=2,
        repeat=4,
        steps=120_000,
        mini_game_steps=40_000,
        episode_s=60,
        games=16,
        memory=100_000,
        learning_rate=3e-4,
        batch=32,
        sticky=STICKY,
        clone_updates=16_000,
        test_runs=100,
    ),
    # The thesis gives no length for a run, so the numbers of steps and updates are ours.
    "thesis": Scale(
        crop_size=201,
        crop_shrink=1,
        screen_shrink=5,
        clone_view="screen",
        frames=4,
        repeat=1,
        steps=1_000_000,
        mini_game_steps=200_000,
        episode_s=300,
        games=1,
        memory=20_000,
        learning_rate=1e-4,
        batch=20,
        sticky=0,
        clone_updates=50_000,
        test_runs=10,
    ),
}
