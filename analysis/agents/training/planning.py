"""From what a user asks for to jobs, with the demonstrations that they need."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from analysis.agents.environment.levels import route_starts
from analysis.agents.learning.demonstrations import Demonstration, Demonstrations
from analysis.agents.learning.scales import SCALES, View
from analysis.agents.training.job import FROM_DEMONSTRATIONS, Job, default_view
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer.settings import PlatformerSettings


class TrainingRequest(NamedTuple):
    """All that a worker needs to train one agent."""

    job: Job
    demonstrations: Sequence[Demonstration] = ()


@dataclass(frozen=True)
class Planner:
    """The options that all jobs of one command share."""

    platformer: PlatformerSettings
    scale: str = "default"
    length: float = 1.0
    view: View | None = None
    keep_shortcuts: bool = False
    read_demonstrations: Callable[[], Demonstrations] | None = None  # called once, if a recipe needs them

    def request(self, recipe: str, version: str, seed: int) -> TrainingRequest:
        """The job for one agent. Raises PlaylabError if the options do not suit the recipe."""
        scale, name = SCALES[self.scale].with_length(self.length), self._version_name(version)
        view = self.view or default_view(recipe, scale)
        if view != default_view(recipe, scale) and recipe not in ("random-starts", *FROM_DEMONSTRATIONS):
            raise PlaylabError(f"The recipe {recipe} has its own input. Leave out --input.")
        if recipe == "explorer" and self.scale == "thesis":
            raise PlaylabError("The thesis has no explorer, so it has no such scale. Leave out --scale.")
        route_starts(self.platformer.level)  # the tests need them, and should not fail after the training
        description, games = self._demonstrations if recipe in FROM_DEMONSTRATIONS else (None, [])
        job = Job(
            recipe=recipe,
            seed=seed,
            view=view,
            scale_name=self.scale,
            scale=scale,
            map="\n".join(self.platformer.level.rows),
            time_limit_s=self.platformer.time_limit_s,
            version_name=name,
            version=self.platformer.versions[name],
            demonstrations=description,
            demonstrations_digest=zlib.crc32(repr([game.log.digest for game in games]).encode()),
            keep_shortcuts=self.keep_shortcuts and bool(games),
        )
        return TrainingRequest(job, games)

    def _version_name(self, typed: str) -> str:
        names = self.platformer.versions
        for name in names:
            if name.upper() == typed.strip().upper():
                return name
        raise PlaylabError(f"There is no version {typed!r}. Choose one of {', '.join(names)}.")

    @cached_property
    def _demonstrations(self) -> Demonstrations:
        assert self.read_demonstrations, "this recipe needs demonstrations"
        return self.read_demonstrations()
