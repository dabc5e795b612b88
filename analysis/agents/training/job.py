"""What a training run was asked to do, and what came of it. Both are stored in its folder's run.json."""

import zlib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from analysis.agents.environment.envs import PlatformerVectorEnv
from analysis.agents.learning.scales import Scale, View
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import atomic_write
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.levels import Level, parse_level
from experiment_protocols.tasks.platformer.task import Platformer
from experiment_protocols.tasks.platformer.versions import Version

RUN_FILE = "run.json"
FROM_DEMONSTRATIONS = ("clone", "clone-features", "jump-only", "tutor")


def default_view(recipe: str, scale: Scale) -> View:
    """The input that a recipe takes unless --input is given."""
    if recipe in FROM_DEMONSTRATIONS:
        return scale.clone_view
    return "screen" if recipe == "screen" else "crop"


class Job(Settings):
    """Everything that determines a trained agent."""

    recipe: str
    seed: int
    view: View
    scale_name: str
    scale: Scale
    map: str
    time_limit_s: int
    version_name: str
    version: Version
    demonstrations: str | None = None  # a description
    demonstrations_digest: int | None = None
    keep_shortcuts: bool = False

    @property
    def name(self) -> str:
        """A folder's name. Default values are left out."""
        parts: list[str] = [self.view] * (self.view != default_view(self.recipe, self.scale))
        parts += ["shortcuts"] * self.keep_shortcuts + [self.scale_name] * (self.scale_name != "default")
        return "-".join([self.recipe, *parts, self.version_name, str(self.seed)])

    @property
    def level(self) -> Level:
        return parse_level(self.map)

    def make_env(self, count: int, **changes: Any) -> PlatformerVectorEnv:
        """`count` games as this job's agent sees them. `changes` overrides the environment's options."""
        own: dict[str, Any] = {
            "level": self.level,
            "version": self.version,
            "time_limit_s": self.time_limit_s,
        }
        return PlatformerVectorEnv(count, **own | self.scale.view(self.view) | changes)

    def fingerprint(self) -> int:
        """Changes with any setting, and with the game's rules or art."""
        scene = scene_of(self.level, self.version)
        settings = f"{Platformer.rules_version}{self.model_dump_json()}".encode()
        return zlib.crc32(settings + scene.background.tobytes() + scene.sprites.tobytes())


class Result(Settings):
    """The first three count the runs, out of `Scale.test_runs`, that reached the princess."""

    as_people: int  # from the usual start, starting again after a death
    ten_starts: int  # with one life
    no_hazards: int  # from the ten starts
    finishing_s: list[float]  # these two are of the runs as people
    deaths: float
    airborne: float  # the share of the time, and the mean number a game, in the first few of those runs
    ladder_jumps: float
    notes: list[str]
    cpu_s: float  # of the training alone
    wall_s: float


class Run(Settings):
    """The contents of run.json."""

    job: Job
    result: Result | None = None  # until the training ends

    @classmethod
    def read(cls, folder: Path) -> "Run":
        if not (folder / RUN_FILE).is_file():
            raise PlaylabError(f"{folder} holds no agent. Train one with `playlab agent train RECIPE`.")
        try:
            return cls.model_validate_json((folder / RUN_FILE).read_bytes())
        except ValidationError:
            raise PlaylabError(
                f"{folder / RUN_FILE} is damaged, or from another Playlab. Train again with --overwrite."
            ) from None

    def write(self, folder: Path) -> None:
        with atomic_write(folder / RUN_FILE) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")
