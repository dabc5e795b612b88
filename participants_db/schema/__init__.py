"""The tables. Times are milliseconds on the session's clock; dates are ISO 8601 text in UTC."""

from participants_db.schema import bookkeeping, pairs, recordings
from participants_db.schema.base import metadata

__all__ = ["bookkeeping", "metadata", "pairs", "recordings"]
