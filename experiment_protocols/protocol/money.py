"""Exact money. Amounts are whole minor units, such as cents, and are rounded once."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Literal, Self

from pydantic import Field, model_validator

from experiment_protocols.protocol.settings import Settings

_ROUNDING = {"nearest": ROUND_HALF_UP, "up": ROUND_CEILING, "down": ROUND_FLOOR}


class Payment(Settings):
    currency: str = Field(min_length=1, max_length=5)
    decimals: int = Field(ge=0, le=3)
    per_point: Decimal = Field(ge=0, le=10_000, decimal_places=8)
    show_up_fee: Decimal = Field(ge=0, le=10_000_000)
    round_to: Decimal = Field(ge=Decimal("0.001"), le=100_000)
    rounding: Literal["nearest", "up", "down"]

    @model_validator(mode="after")
    def _amounts_are_payable(self) -> Self:
        for key in ("round_to", "show_up_fee"):
            if getattr(self, key).scaleb(self.decimals) % 1:
                raise ValueError(f"{key} has more than {self.decimals} decimals; change it or `decimals`")
        return self

    def worth(self, points: int) -> int:
        """What the points alone are worth: the running figure on the screen."""
        return self._rounded(max(points, 0) * self.per_point)

    def due(self, points: int) -> int:
        """The points' worth with the show-up fee, which a loss never takes."""
        return self._rounded(max(points, 0) * self.per_point + self.show_up_fee)

    def amount(self, minor_units: int) -> Decimal:
        return Decimal(minor_units).scaleb(-self.decimals)

    def written(self, minor_units: int) -> str:
        return f"{self.amount(minor_units)} {self.currency}"

    def rate(self, points: int) -> str:
        """What so many points are worth, exactly: only the final sum is rounded."""
        worth = (points * self.per_point).normalize()
        return f"{worth:.{max(self.decimals, -int(worth.as_tuple().exponent))}f} {self.currency}"

    def _rounded(self, exact: Decimal) -> int:
        steps = (exact / self.round_to).to_integral_value(_ROUNDING[self.rounding])
        return int((steps * self.round_to).scaleb(self.decimals))
