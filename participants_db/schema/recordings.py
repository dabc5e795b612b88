"""Sessions, and what they record."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from participants_db.schema.base import SORTED_TEXT, metadata, required, session_column

sessions = Table(
    "sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),  # the same in every store that holds the session
    Column("code", Text, nullable=False),
    Column("code_key", Text, nullable=False, unique=True),  # the code without its letter case
    *required(Text, "kind", "status", "enrolled_at", "protocol_name"),
    Column("protocol", Text, nullable=False),  # resolved, as JSON
    Column("seed", BigInteger, nullable=False),
    Column("design", Text, nullable=False),  # sessions of one design and kind share a counter
    Column("station_number", Integer, nullable=False),
    Column("slot", Integer),  # empty once it has been handed back
    Column("cell", Integer, nullable=False),
    *required(JSON, "station", "options"),
    Column("geometry", JSON(none_as_null=True)),  # known once a window has opened
    Column("dismissal", Text),
    Column("dismissal_reason", Text),
    Column("reinstatements", Integer, nullable=False, server_default="0"),  # dismissals taken back
    Column("merged_at", Text),  # empty in the store that recorded the session
    Column("request", Text),  # from the console: pause, stop, or the answer to a call
    Column("membership", JSON(none_as_null=True)),  # its place in a group that plays together
    UniqueConstraint("kind", "design", "station_number", "slot", name="one_session_a_slot"),
    sqlite_autoincrement=True,  # an erased session's id is never given to another
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    session_column(key=False),
    Column("time_ms", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("data", JSON, nullable=False),
    Column("block", Text),  # empty before the first block and after the last
)

aois = Table(
    "aois",
    metadata,
    session_column(key=True),
    Column("block", SORTED_TEXT, primary_key=True),
    Column("layout", Integer, primary_key=True),
    Column("aoi", SORTED_TEXT, primary_key=True),
    *required(Integer, "left", "top", "width", "height"),
)

# Of every task, so that a new one needs no migration.
trials = Table(
    "trials",
    metadata,
    Column("id", Integer, primary_key=True),
    session_column(key=False),
    Column("block", Text, nullable=False),
    Column("trial", Integer, nullable=False),  # counts on through a task's blocks
    *required(Double, "onset_ms", "end_ms"),
    *required(Boolean, "timed_out", "training"),
    *required(Integer, "layout", "paid_points"),
    Column("data", JSON, nullable=False),
    UniqueConstraint("session_id", "block", "trial", name="each_trial_once"),
)

looks = Table(
    "looks",
    metadata,
    Column("id", Integer, primary_key=True),
    session_column(key=False),
    Column("trial", Integer, nullable=False),
    Column("aoi", Text, nullable=False),
    *required(Double, "onset_ms", "offset_ms"),
    Column("block", Text, nullable=False),
)

gaze_chunks = Table(
    "gaze_chunks",
    metadata,
    Column("id", Integer, primary_key=True),
    session_column(key=False),
    Column("source", Text, nullable=False),
    Column("end_ms", Double, nullable=False),
    Column("samples", LargeBinary, nullable=False),  # packed records
    Column("fields", Text, nullable=False),  # their names and types, such as "time_ms:<f8,x_px:<f4"
)

# Games that run in ticks, and are replayed from their timed keys.
games = Table(
    "games",
    metadata,
    session_column(key=True),
    Column("position", Integer, primary_key=True),
    Column("game", Text, nullable=False),
    Column("started_ms", Double, nullable=False),
    *required(Integer, "interruptions", "ticks", "deaths"),
    Column("digest", BigInteger, nullable=False),
    Column("outcome", Text),
    Column("block", Text, nullable=False),
    Column("paid_points", Integer, nullable=False),
)

key_events = Table(
    "key_events",
    metadata,
    session_column(key=True),
    Column("position", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("time_ms", Double, nullable=False),  # on the game's clock
    Column("tick", Integer, nullable=False),
    *required(Text, "key", "action"),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    metadata,
    session_column(key=True),
    Column("position", Integer, primary_key=True),
    Column("tick", Integer, primary_key=True),
    Column("digest", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# An answer that was changed comes again, and the last one counts.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    session_column(key=False),
    Column("block", Text, nullable=False),
    Column("trial", Integer),  # that the question was about, if any
    Column("item", Text, nullable=False),
    Column("value", Text),  # empty where the participant chose not to answer
    Column("time_ms", Double, nullable=False),
)
