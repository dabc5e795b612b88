"""From what a user asks for to jobs, with the demonstrations that they need."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from analysis.agents.demonstrations import Demonstration, Demonstrations, read_demonstrations
from analysis.agents.job import FROM_DEMONSTRATIONS, Job, usual_view
from analysis.agents.scales import SCALES, View
from analysis.agents.worlds import route_starts
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import PlatformerSettings
from participants_db.store import open_store


class Order(NamedTuple):
    job: Job
    demonstrations: Sequence[Demonstration] = ()


@dataclass(frozen=True)
class Planner:
    platformer: PlatformerSettings
    scale: str = "default"
    length: float = 1.0
    view: View | None = None
    keep_shortcuts: bool = False
    db: str | None = None
    include: Sequence[str] = ()

    def order(self, recipe: str, version: str, seed: int) -> Order:
        scale, name = SCALES[self.scale].lengthened(self.length), self._version_name(version)
        view = self.view or usual_view(recipe, scale)
        if view != usual_view(recipe, scale) and recipe not in ("random-starts", *FROM_DEMONSTRATIONS):
            raise PlaylabError(f"The recipe {recipe} has its own input. Leave out --input.")
        if recipe == "explorer" and self.scale == "thesis":
            raise PlaylabError("The thesis has no explorer, so it has no such scale. Leave out --scale.")
        route_starts(self.platformer.level)  # the tests need them, and should not fail after the training
        words, games = self._demonstrations if recipe in FROM_DEMONSTRATIONS else (None, [])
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
            demonstrations=words,
            demonstrations_digest=zlib.crc32(repr([game.log.digest for game in games]).encode()),
            keep_shortcuts=self.keep_shortcuts and bool(games),
        )
        return Order(job, games)

    def _version_name(self, typed: str) -> str:
        names = self.platformer.versions
        for name in names:
            if name.upper() == typed.strip().upper():
                return name
        raise PlaylabError(f"There is no version {typed!r}. Choose one of {', '.join(names)}.")

    @cached_property
    def _demonstrations(self) -> Demonstrations:
        with open_store(self.db) as store:
            return read_demonstrations(store, self.platformer.level, self.include)
