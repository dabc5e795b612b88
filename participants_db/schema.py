"""The tables. Times are milliseconds on the session's clock; dates are ISO 8601 text in UTC."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()
_SORTED_TEXT = Text().with_variant(Text(collation="C"), "postgresql")  # in the same order as in SQLite


def _session(*, key: bool) -> Column[int]:
    owner = ForeignKey("sessions.id", ondelete="CASCADE")
    return Column("session_id", Integer, owner, primary_key=key, index=not key, nullable=False)


def _required(kind: type, *names: str) -> list[Column]:
    return [Column(name, kind, nullable=False) for name in names]


preferences = Table(
    "preferences",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),  # the same in every store that holds the session
    Column("code", Text, nullable=False),
    Column("code_key", Text, nullable=False, unique=True),  # the code without its letter case
    *_required(Text, "kind", "status", "enrolled_at", "protocol_name"),
    Column("protocol", Text, nullable=False),  # resolved, as JSON
    Column("rules_version", Integer, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("design", Text, nullable=False),  # sessions of one design and kind share a counter
    Column("station_number", Integer, nullable=False),
    Column("slot", Integer),  # empty once it has been handed back
    Column("cell", Integer, nullable=False),
    *_required(JSON, "station", "options"),
    Column("geometry", JSON(none_as_null=True)),  # known once a window has opened
    Column("dismissal", Text),
    Column("dismissal_reason", Text),
    Column("reinstatements", Integer, nullable=False, server_default="0"),  # dismissals taken back
    Column("merged_at", Text),  # empty in the store that recorded the session
    Column("request", Text),  # the console's wish: pause or stop
    UniqueConstraint("kind", "design", "station_number", "slot", name="one_session_a_slot"),
    sqlite_autoincrement=True,  # an erased session's id is never given to another
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    _session(key=False),
    Column("time_ms", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("data", JSON, nullable=False),
)

aois = Table(
    "aois",
    metadata,
    _session(key=True),
    Column("aoi", _SORTED_TEXT, primary_key=True),
    *_required(Integer, "left", "top", "width", "height"),
)

trials = Table(
    "trials",
    metadata,
    _session(key=True),
    Column("trial", Integer, primary_key=True),
    Column("training", Boolean, nullable=False),
    *_required(Integer, "payoff_t", "payoff_r", "payoff_p", "payoff_s", "label"),
    *_required(Text, "choice", "opponent_choice"),
    *_required(Integer, "points", "opponent_points", "total_points"),
    *_required(Double, "onset_ms", "choice_ms"),
    Column("click_x", Double),
    Column("click_y", Double),
)

looks = Table(
    "looks",
    metadata,
    Column("id", Integer, primary_key=True),
    _session(key=False),
    Column("trial", Integer, nullable=False),
    Column("aoi", Text, nullable=False),
    *_required(Double, "onset_ms", "offset_ms"),
)

gaze_chunks = Table(
    "gaze_chunks",
    metadata,
    Column("id", Integer, primary_key=True),
    _session(key=False),
    Column("source", Text, nullable=False),
    Column("end_ms", Double, nullable=False),
    Column("samples", LargeBinary, nullable=False),  # records of experiment_protocols.gaze.SAMPLE
)

games = Table(
    "games",
    metadata,
    _session(key=True),
    Column("position", Integer, primary_key=True),
    Column("game", Text, nullable=False),
    Column("started_ms", Double, nullable=False),
    *_required(Integer, "interruptions", "ticks", "deaths"),
    Column("digest", BigInteger, nullable=False),
    Column("outcome", Text),
)

key_events = Table(
    "key_events",
    metadata,
    _session(key=True),
    Column("position", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("time_ms", Double, nullable=False),  # on the game's clock
    Column("tick", Integer, nullable=False),
    *_required(Text, "key", "action"),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    metadata,
    _session(key=True),
    Column("position", Integer, primary_key=True),
    Column("tick", Integer, primary_key=True),
    Column("digest", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

answers = Table(
    "answers",
    metadata,
    _session(key=True),
    Column("item", _SORTED_TEXT, primary_key=True),
    Column("value", Text),  # empty where the participant chose not to answer
    Column("time_ms", Double, nullable=False),
)

# The rest is the lab's book-keeping, which no research export may read.

notes = Table(
    "notes",
    metadata,
    _session(key=True),
    Column("uid", Text, primary_key=True),
    *_required(Text, "written_at", "text"),
)

names = Table("names", metadata, _session(key=True), Column("name", Text, nullable=False))

payments = Table(
    "payments",
    metadata,
    Column("receipt", Text, primary_key=True),
    Column("session_id", Integer, ForeignKey("sessions.id"), index=True),  # empty after an erasure
    *_required(Text, "paid_at", "currency"),
    Column("decimals", Integer, nullable=False),
    Column("amount", BigInteger, nullable=False),  # minor units; below 0 where a payment was taken back
    Column("points", Integer),  # the total when it was paid; empty after an erasure
)

erasures = Table(
    "erasures",
    metadata,
    Column("uid", Text, primary_key=True),  # the session's, which is random
    Column("erased_at", Text, nullable=False),
    Column("wiped", Boolean, nullable=False),  # whether this store has been rewritten since
)
