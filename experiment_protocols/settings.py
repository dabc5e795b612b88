from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A validated, unchangeable group of settings in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
