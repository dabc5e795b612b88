"""What only a room's host knows: who played whom."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

from participants_db.schema.base import SORTED_TEXT, metadata, required, session_column

# A round between two people has a row for each, and both are written before either hears of the other's move.
exchanges = Table(
    "exchanges",
    metadata,
    session_column(key=True),
    Column("block", SORTED_TEXT, primary_key=True),
    Column("round", Integer, primary_key=True),  # from 0 in each block
    Column("move", Text),  # empty where a timeout left none
    Column("other_move", Text),  # empty too where a program stood in, which plays at the station
    *required(Boolean, "substitute"),
    Column("partner", Text),  # the other session's uid; empty for a program, and after an erasure
    Column("clock_offset_ms", Double),  # from the session's clock to the group's
    Column("clock_error_ms", Double),
)
