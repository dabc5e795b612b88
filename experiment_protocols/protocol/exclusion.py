"""Rules for leaving data out of the analysis, declared before any is collected."""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.validation import suggestion

_Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class ExclusionRules(Settings):
    """A protocol's [exclusion] table. A rule that is not given excludes nothing. See full.toml."""

    min_rt_ms: float | None = Field(default=None, gt=0)
    max_rt_ms: float | None = Field(default=None, gt=0)
    min_valid_gaze: float | None = Field(default=None, gt=0, le=1)
    max_calibration_error_deg: float | None = Field(default=None, gt=0, le=10)
    max_wrong_answers: int | None = Field(default=None, ge=0)
    max_excluded_share: float | None = Field(default=None, ge=0, lt=1)
    applies_to: tuple[_Name, ...] = ()  # tasks or blocks; all of them if empty

    @property
    def limits(self) -> dict[str, float]:
        """By rule: those that are given."""
        return self.model_dump(exclude={"applies_to"}, exclude_none=True)

    def cover(self, block: str, task: str) -> bool:
        return not self.applies_to or block in self.applies_to or task in self.applies_to

    def check_names(self, known: Collection[str]) -> None:
        """A misspelt name would silently switch the rules off."""
        for name in self.applies_to:
            if name not in known:
                remedy = suggestion(name, dict.fromkeys(known))
                raise PlaylabError(f"exclusion.applies_to: no task or block {name[:40]!r} runs; {remedy}")

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.max_rt_ms is not None and self.max_rt_ms <= max(self.min_rt_ms or 0, 200):
            raise ValueError(
                "max_rt_ms would exclude every trial; give milliseconds, and more than min_rt_ms"
            )
        if self.min_rt_ms is not None and self.min_rt_ms < 10:
            raise ValueError("min_rt_ms would exclude no trial; give milliseconds, not seconds")
        if self.max_excluded_share is not None and self.limits.keys() <= {
            "max_excluded_share",
            "max_wrong_answers",
        }:
            raise ValueError("max_excluded_share counts excluded trials; add a rule that excludes trials")
        return self
