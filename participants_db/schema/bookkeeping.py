"""The lab's own records, which no research export may read."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    Table,
    Text,
)

from participants_db.schema.base import metadata, required, session_column

preferences = Table(
    "preferences",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

notes = Table(
    "notes",
    metadata,
    session_column(key=True),
    Column("uid", Text, primary_key=True),
    *required(Text, "written_at", "text"),
)

payments = Table(
    "payments",
    metadata,
    Column("receipt", Text, primary_key=True),
    Column("session_id", Integer, ForeignKey("sessions.id"), index=True),  # empty after an erasure
    Column("paid_at", Text, nullable=False),  # local time with its offset; only the day after an erasure
    Column("currency", Text, nullable=False),
    Column("decimals", Integer, nullable=False),
    Column("amount", BigInteger, nullable=False),  # minor units; below 0 where a payment was taken back
    Column("points", Integer),  # the total when it was paid; empty after an erasure
    Column("name", Text),  # as on the receipt; empty after an erasure
)

erasures = Table(
    "erasures",
    metadata,
    Column("uid", Text, primary_key=True),  # the session's, which is random
    Column("erased_at", Text, nullable=False),
    Column("wiped", Boolean, nullable=False),  # whether this store has been rewritten since
)
