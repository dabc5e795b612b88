"""What the tables share."""

from sqlalchemy import (
    Column,
    ForeignKey,
    Integer,
    MetaData,
    Text,
)

metadata = MetaData()
SORTED_TEXT = Text().with_variant(Text(collation="C"), "postgresql")  # in the same order as in SQLite


def session_column(*, key: bool) -> Column[int]:
    owner = ForeignKey("sessions.id", ondelete="CASCADE")
    return Column("session_id", Integer, owner, primary_key=key, index=not key, nullable=False)


def required(kind: type, *names: str) -> list[Column]:
    return [Column(name, kind, nullable=False) for name in names]
