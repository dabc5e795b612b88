"""The platformer as a task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.layers import Layer, beside
from experiment_protocols.protocol.task import Problem, Source, Task
from experiment_protocols.studies import STUDIES
from experiment_protocols.tasks.platformer.levels import CASTLE_PERFECT_S, castle_text, parse_level
from experiment_protocols.tasks.platformer.settings import PlatformerSettings

_TYPICAL_GAME_S = 150
# A version's fingerprint holds these even at their defaults, and its other settings only when they are
# changed.
_ALWAYS_FINGERPRINTED = {
    *("skin", "colours", "keys", "false_princesses", "ladders_as_wall", "gravity"),
    *("mask_identity", "mask_affordances", "mask_similarity"),
}


def game_order(block: AssignedBlock) -> tuple[str, ...]:
    """The versions that this participant plays, in order."""
    return block.levels["game_order"]


class Platformer(Task):
    description = "Versions of a platform game, played without being told their controls or goal"
    settings_type = PlatformerSettings

    def resolve(self, values: Layer, source: Source) -> None:
        if isinstance(values["play"], list):
            spelling = {name.upper(): name for name in values["versions"]}
            values["play"] = [spelling.get(str(name).upper(), name) for name in values["play"]]
        try:
            values["map"] = _map_text(str(values["map"]), source)
            parse_level(values["map"])
        except PlaylabError as error:
            raise PlaylabError(f"map: {error}") from None

    def counterbalance(self, settings: PlatformerSettings) -> Mapping[str, Sequence[tuple[str, ...]]]:
        return {"game_order": settings.orders()}

    def placeholders(self, block: AssignedBlock) -> Mapping[str, object]:
        settings, payment = block.settings, block.protocol.payment
        bonus = "platformer_bonus" if payment.per_point else "platformer_points"
        return {
            "count": len(game_order(block)),
            "seconds": settings.time_limit_s,
            "bonus": block.raw_text(bonus) if settings.win_points else "",
            "win_points": settings.win_points,
            "win_money": payment.rate(settings.win_points),
        }

    def fingerprinted(self, block: AssignedBlock) -> dict[str, Any]:
        settings: PlatformerSettings = block.settings
        versions = {
            name: settings.versions[name].model_dump(mode="json", exclude_defaults=True)
            | settings.versions[name].model_dump(mode="json", include=_ALWAYS_FINGERPRINTED)
            for name in settings.play
        }
        bonus = {"bonus": block.protocol.payment.rate(settings.win_points)} if settings.win_points else {}
        return super().fingerprinted(block) | {"map": list(settings.level.rows), "versions": versions} | bonus

    def check(self, block: AssignedBlock) -> Iterator[Problem]:
        """The solver proves a lab's own map playable."""
        settings: PlatformerSettings = block.settings
        if settings.level != parse_level(castle_text()):
            from experiment_protocols.tasks.platformer.solver import check_level  # numba is slow to import

            try:
                versions = [settings.versions[name] for name in settings.play]
                check_level(settings.level, versions, settings.time_limit_s)
            except PlaylabError as error:
                yield Problem("mistake", f"map: {error}")
        elif settings.time_limit_s < CASTLE_PERFECT_S:
            yield Problem(
                "flaw",
                f"time_limit_s: nobody can win in {settings.time_limit_s} s, since a perfect run takes "
                f"{CASTLE_PERFECT_S:.1f} s. Raise it.",
            )

    def describe(self, block: AssignedBlock) -> str:
        settings: PlatformerSettings = block.settings
        return (
            f"{', '.join(settings.play)}, {settings.design} participants, up to "
            f"{settings.time_limit_s} s each"
        )

    def points_range(self, block: AssignedBlock) -> tuple[int, int]:
        return 0, block.settings.win_points * len(game_order(block))

    def duration_s(self, block: AssignedBlock) -> float:
        return len(game_order(block)) * min(block.settings.time_limit_s, _TYPICAL_GAME_S)


def _map_text(name: str, source: Source) -> str:
    if shipped := {file.stem: file for file in (STUDIES / "maps").glob("*.txt")}.get(name.lower()):
        return shipped.read_text(encoding="utf-8")
    from experiment_protocols.files.text import read_text  # slow to import

    return read_text(beside(source.folder, name), max_mb=1)
