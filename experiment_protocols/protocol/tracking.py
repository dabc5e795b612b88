from pydantic import Field

from experiment_protocols.protocol.settings import Settings


class TrackingSettings(Settings):
    """How an eye tracker is calibrated and checked: a protocol's [tracking] table."""

    accuracy_threshold_deg: float = Field(1.0, gt=0, le=10)
    drift_check_every: int = Field(20, ge=0)  # trials; 0 for never
    drift_threshold_deg: float = Field(1.0, gt=0, le=10)
    point_settle_ms: int = Field(800, ge=100, le=10_000)  # for the eye to reach a point
    point_sample_ms: int = Field(700, ge=100, le=10_000)
