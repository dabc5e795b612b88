"""The options of the environment, which its single and its vector form share."""

from typing import Any

import numpy as np
from pydantic import Field

from analysis.agents.environment import cameras, stepping
from analysis.agents.environment.levels import load_level, route_starts
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.task import find_task
from experiment_protocols.protocol.validation import validated
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.terrain import terrain_of
from experiment_protocols.tasks.platformer.versions import Version

SCREEN_SHRINK = 5


class EnvOptions(Settings):
    """The keyword arguments of `gymnasium.make`, apart from `level` and `version`."""

    observation: cameras.Observation = "crop"
    size: int = Field(84, ge=32, le=512)  # of a crop, after shrinking
    shrink: int | None = Field(None, ge=1, le=16)  # None: 1 for a crop, and 5 for the screen
    hazards: bool = True
    random_starts: bool = False
    repeat: int = Field(1, ge=1, le=60)  # ticks in a step
    sticky: float = Field(0, ge=0, lt=1)  # the probability that a tick keeps the keys of the one before
    death_ends: bool = True  # False: the player starts again and the clock runs on, as for people
    time_limit_s: float = Field(300, gt=0, le=3600)


class EnvConfig:
    """A level, a version and the options, in the form that the compiled steps take."""

    def __init__(self, level: str | Level = "castle", version: str | Version = "OG", **given: Any) -> None:
        self.options = options = validated(EnvOptions, given)
        level = load_level(level) if isinstance(level, str) else level
        places = route_starts(level) if options.random_starts else [level.start]
        self.starts = np.array([physics.new_state(x, y) for x, y in places], np.int64)
        self.level = level if options.hazards else level.without_hazards()
        self.version = load_version(version) if isinstance(version, str) else version
        self.terrain = terrain_of(self.level)
        self.rules = stepping.pack_rules(
            self.version, options.repeat, options.sticky, options.death_ends, options.time_limit_s
        )
        self.camera = self._camera()

    def new_games(self, count: int, rng: np.random.Generator, options: dict[str, Any] | None) -> np.ndarray:
        """Each from a start drawn at random, or from those that `options["start"]` numbers from 0."""
        games = np.zeros((count, stepping.GAME_SIZE), np.int64)
        games[:, stepping.RNG_STATE] = rng.integers(2**63, size=count)
        chosen = (options or {}).get("start", rng.integers(len(self.starts), size=count))
        if not np.isin(chosen, range(len(self.starts))).all():
            raise PlaylabError(
                f"start must be from 0 to {len(self.starts) - 1}. random_starts=True gives ten."
            )
        games[:, : physics.STATE_SIZE] = self.starts[chosen]
        return games

    def checked_copy(self, saved: np.ndarray, count: int) -> np.ndarray:
        """A copy of saved games. Compiled code checks no index, so nothing foreign may reach it."""
        games = np.array(saved, np.int64, ndmin=2, order="C")
        if games.shape == (count, stepping.GAME_SIZE) and self._is_valid(games):
            return games
        raise PlaylabError("This is not a saved state of this environment. Pass what its save() returned.")

    def _is_valid(self, games: np.ndarray) -> bool:
        space, fields = cameras.State(self.level).space, games[:, : cameras.STATE_FIELDS]
        x, y = games[:, [physics.X, physics.START_X]], games[:, [physics.Y, physics.START_Y]]
        free = (
            self.terrain[y.clip(0, self.level.height + 1), x.clip(0, self.level.width)] & physics.BLOCKED == 0
        )
        return bool(free.all() and (space.low <= fields).all() and (fields <= space.high).all())

    def _camera(self) -> cameras.Camera:
        match self.options.observation:
            case "crop":
                return cameras.Pixels(self.level, self.version, self.options.size, self.options.shrink or 1)
            case "screen":
                return cameras.Pixels(self.level, self.version, None, self.options.shrink or SCREEN_SHRINK)
            case "tiles":
                return cameras.Tiles(self.level, self.version)
            case "state":
                return cameras.State(self.level)


def load_version(name: str) -> Version:
    """One of the built-in versions, whatever the letter case."""
    versions = find_task("platformer").defaults()["platformer"]["versions"]
    if name.upper() not in versions:
        raise PlaylabError(f"There is no version {name!r}. Choose one of {', '.join(versions)}.")
    return validated(Version, versions[name.upper()])
