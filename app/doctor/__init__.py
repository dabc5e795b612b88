"""Checks of a station before its first participant, in an experimenter's words."""

from app.doctor.checks import device_findings, examine
from app.doctor.disk import written_size
from app.doctor.finding import Finding

__all__ = ["Finding", "device_findings", "examine", "written_size"]
