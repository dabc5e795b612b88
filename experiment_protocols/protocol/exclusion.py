"""Rules for leaving data out of the analysis, declared before any is collected."""

from experiment_protocols.protocol.settings import Settings


class ExclusionRules(Settings):
    """A protocol's [exclusion] table."""
