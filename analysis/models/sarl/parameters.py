"""The models that can be simulated, and their parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field, ValidationError

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.settings import Settings

MAX_LOOKS = 200


class Parameters(Settings):
    """Every parameter of the models, under the names that `--set` takes."""

    # The paper's values.
    alpha: float = Field(0.5, ge=0, le=1)
    beta: float = Field(0.4, ge=0, le=1)
    start_belief: float = Field(0.5, ge=0, le=1)
    k: float = Field(0.01, gt=0, le=1000)
    theta: float = Field(0.8, gt=0.5, lt=1)
    # The paper gives none of these.
    epsilon: float = Field(0.22, gt=0, le=1)
    a_td: float = Field(1, ge=0, le=1000)
    a_bu: float = Field(0.3, ge=0, le=1000)
    start_weight: float = Field(100, gt=0, le=10_000)
    max_looks: int = Field(40, ge=1, le=MAX_LOOKS)
    # What its authors left for later. At 0 each is off.
    opponent_pull: float = Field(0, ge=0, le=1000)
    outside_pull: float = Field(0, ge=0, le=1000)
    spatial: float = Field(0, ge=0, le=100_000)
    noise: float = Field(0, ge=0, le=1000)


@dataclass(frozen=True)
class Model:
    """A model with values for its parameters."""

    name: str
    title: str
    parameters: Parameters

    @property
    def looks(self) -> bool:
        """Whether it makes looks."""
        return self.name != "2005"

    @property
    def settings(self) -> dict[str, float]:
        """The parameters that this model reads."""
        read = None if self.looks else {"alpha", "beta", "start_belief", "k", "start_weight"}
        return self.parameters.model_dump(include=read)

    def changed(self, values: Mapping[str, float]) -> "Model":
        """A copy with these values. Raises PlaylabError for an unknown name or a value out of range."""
        for name in values:
            if name not in self.settings:
                raise PlaylabError(
                    f"{self.title} has no parameter {name[:40]!r}. Choose from {', '.join(self.settings)}."
                )
        try:
            parameters = Parameters.model_validate({**self.settings, **values})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise PlaylabError(f"{name} cannot be {values[name]:g}. Give {_range_of(name)}.") from None
        if parameters.a_td == parameters.a_bu == 0:
            raise PlaylabError("With a_td and a_bu both 0, nothing attracts a look. Raise one of them.")
        return Model(self.name, self.title, parameters)

    def __str__(self) -> str:
        defaults = MODELS[self.name].settings
        changes = [f"{name} = {value:g}" for name, value in self.settings.items() if value != defaults[name]]
        return f"{self.title} ({', '.join(changes)})" if changes else self.title


def _range_of(name: str) -> str:
    field = Parameters.model_fields[name]
    words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
    limits = [
        f"{word} {getattr(limit, key):,}"
        for limit in field.metadata
        for key, word in words.items()
        if hasattr(limit, key)
    ]
    return f"a {'whole ' if field.annotation is int else ''}number that is {' and '.join(limits)}"


MODELS = {
    model.name: model
    for model in (
        Model("sarl", "SARL", Parameters()),
        Model(
            "sarl-extended",
            "Extended SARL",
            Parameters(
                epsilon=0.21, opponent_pull=0.38, outside_pull=0.5, spatial=10, noise=0.1, max_looks=80
            ),
        ),
        Model("2005", "2005 model", Parameters()),
    )
}
