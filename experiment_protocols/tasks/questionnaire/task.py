"""The questionnaire as a task."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, ClassVar

from pydantic import Field, field_validator

from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.forms import Item, refuse_repeated_ids
from experiment_protocols.protocol.layers import Layer
from experiment_protocols.protocol.task import Task, TaskSettings
from experiment_protocols.seeds import shuffled

LEAST_ANSWERED_SHARE = 0.8  # of a scale's items, for it to have a score
_ANSWER_S = 7
_MOST_IDS_DESCRIBED = 12


class QuestionnaireSettings(TaskSettings):
    wording_keys: ClassVar[set[str]] = {"comprehension", "items"}

    items: tuple[Item, ...] = Field(max_length=200)
    shuffle: bool = False
    back: bool = True
    show_progress: bool = True

    @field_validator("items")
    @classmethod
    def _each_id_once(cls, items: tuple[Item, ...]) -> tuple[Item, ...]:
        refuse_repeated_ids(items)
        return items


def games_block(block: AssignedBlock) -> AssignedBlock | None:
    """The latest earlier block with several games, about which a `game` item asks."""
    return next((each for each in block.earlier[::-1] if len(each.levels.get("game_order", ())) > 1), None)


def asked_items(block: AssignedBlock) -> list[Item]:
    """In the order in which this participant gets them."""
    items = [item for item in block.settings.items if item.kind != "game" or games_block(block)]
    return shuffled(items, block.seed, "items") if block.settings.shuffle else items


def scale_scores(parts: list[Item], answers: Mapping[str, str | None]) -> dict[str, float | None]:
    """The mean of each scale's answers, with the reversed ones turned round."""
    scores = {}
    for name in dict.fromkeys(part.score for part in parts if part.score):
        members = [part for part in parts if part.score == name]
        given = [part.scored(int(answer)) for part in members if (answer := answers.get(part.id))]
        scores[name] = fmean(given) if len(given) >= LEAST_ANSWERED_SHARE * len(members) else None
    return scores


class Questionnaire(Task):
    description = "Questions, one a page"
    settings_type = QuestionnaireSettings
    list_key = "items"

    def runs_unlisted(self, values: Layer) -> bool:
        return values.get("items") != []

    def placeholders(self, block: AssignedBlock) -> Mapping[str, object]:
        optional = [item.optional for item in block.settings.items]
        return {"may_skip": block.raw_text("may_skip") if all(optional) else ""}

    def fingerprinted(self, block: AssignedBlock) -> dict[str, Any]:
        """Its keys are the ids, so the block's own settings go under a key that no id can be."""
        items = [item for item in block.settings.items if item.kind != "game" or games_block(block)]
        own = block.settings.model_dump(exclude=block.settings.wording_keys, exclude_defaults=True)
        return {part.id: part.structure() for item in items for part in item.parts()} | (
            {"_": own} if own else {}
        )

    def describe(self, block: AssignedBlock) -> str:
        ids = [item.id for item in asked_items(block)]
        return (
            f"{len(ids)} questions"
            if len(ids) > _MOST_IDS_DESCRIBED
            else ", ".join(sorted(ids) if block.settings.shuffle else ids) or "no questions"
        )

    def duration_s(self, block: AssignedBlock) -> float:
        return _ANSWER_S * sum(len(item.parts()) for item in block.settings.items)
