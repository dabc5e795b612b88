"""Protocols become blocks of tasks, every task's trials go into one table, and people play in groups."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from experiment_protocols.protocol.counterbalance import williams_orders

revision = "0003"
down_revision = "0002"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_TRIAL_DATA = (
    *("payoff_t", "payoff_r", "payoff_p", "payoff_s", "label", "choice", "opponent_choice"),
    *("points", "opponent_points", "total_points", "click_x", "click_y"),
)
_DILEMMA_EVENTS = ("trial_onset", "feedback", "calibration", "drift_", "gaze_target", "tracker_", "trigger")


def upgrade() -> None:
    _protocols()
    _events()
    _add("looks", "block", sa.Text(), "dilemma")
    _add("games", "block", sa.Text(), "platformer")
    _add("games", "paid_points", sa.Integer(), "0")
    _trials()
    _aois()
    _answers()
    _groups()


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _add(table: str, name: str, kind: sa.types.TypeEngine, value: str) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))
    with op.batch_alter_table(table) as batch:
        batch.alter_column(name, server_default=None)


def _replace(name: str, rows: Iterator[dict[str, Any]], *columns: Any) -> None:
    """The old rows are read first, since PostgreSQL would keep the old table's names for its keys."""
    new_rows = list(rows)
    op.drop_table(name)
    table = op.create_table(name, *columns)
    if "id" in table.c:
        op.create_index(f"ix_{name}_session_id", name, ["session_id"])
    if new_rows:
        op.get_bind().execute(table.insert(), new_rows)


def _rows(name: str, *order: str) -> Iterator[dict[str, Any]]:
    table = _table(name)
    return (row._asdict() for row in op.get_bind().execute(table.select().order_by(*table.c[order])))


def _session(**options: bool) -> sa.Column:
    owner = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    return sa.Column("session_id", sa.Integer(), owner, nullable=False, **options)  # type: ignore[arg-type]


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _protocols() -> None:
    sessions = _table("sessions")
    taken: dict[tuple[str, str], str] = {}
    for row in list(_rows("sessions", "id"))[::-1]:
        protocol = _with_blocks(json.loads(row["protocol"]), row["rules_version"])
        design = _design(protocol)
        # Two old designs may differ only in what is no longer hashed. The one in use last gets the name.
        if taken.setdefault((design, row["kind"]), row["design"]) != row["design"]:
            design = row["design"]
        change = {
            "protocol": json.dumps(protocol, ensure_ascii=False, separators=(",", ":")),
            "design": design,
        }
        op.get_bind().execute(sessions.update().where(sessions.c.id == row["id"]).values(change))
    op.drop_column("sessions", "rules_version")


def _with_blocks(old: dict[str, Any], rules_version: int) -> dict[str, Any]:
    play, within = old["platformer"]["play"], old["platformer"]["design"] == "within"
    counterbalanced = {
        "dilemma": {"cooperation_label": [1, 2] if old["dilemma"]["counterbalance_labels"] else [1]},
        "platformer": {"game_order": williams_orders(play) if within else [[name] for name in play]},
    }
    settings = {task: old[task] for task in old["tasks"]}
    if old["questionnaire"]:
        settings["questionnaire"] = {"items": old["questionnaire"]}
    blocks = {
        task: {
            "task": task,
            "rules_version": rules_version,
            "settings": values,
            "counterbalanced": counterbalanced.get(task, {}),
        }
        for task, values in settings.items()
    }
    return {key: old[key] for key in ("name", "language", "payment", "tracking", "texts")} | {
        "blocks": blocks
    }


def _design(protocol: dict[str, Any]) -> str:
    """As `Design.counter_name`, so that the next participant goes on with the same counter."""
    found = [item for block in protocol["blocks"].values() for item in block["counterbalanced"].items()]
    variables = sorted(
        (item for item in found if len(item[1]) > 1), key=lambda v: (len(v[1]), v[0]), reverse=True
    )
    digest = hashlib.blake2b(json.dumps([[], [variables]]).encode(), digest_size=4).hexdigest()
    return f"{protocol['name']}-{digest}"


def _events() -> None:
    op.add_column("events", sa.Column("block", sa.Text()))
    events = _table("events")
    name, change = events.c.name, events.update()
    op.execute(change.where(sa.or_(*map(name.startswith, _DILEMMA_EVENTS))).values(block="dilemma"))
    op.execute(change.where(name.startswith("game_")).values(block="platformer"))
    op.execute(
        change.where(name.in_(["comprehension", "timing"])).values(block=events.c.data["task"].as_string())
    )


def _trials() -> None:
    def rows() -> Iterator[dict[str, Any]]:
        totals: dict[int, int] = {}
        for old in _rows("trials", "session_id", "trial"):
            before, totals[old["session_id"]] = totals.get(old["session_id"], 0), old["total_points"]
            yield {key: old[key] for key in ("session_id", "trial", "onset_ms", "training")} | {
                "block": "dilemma",
                "end_ms": old["choice_ms"],
                "timed_out": False,
                "layout": 1,
                "paid_points": old["total_points"] - before,
                "data": {key: old[key] for key in _TRIAL_DATA},
            }

    _replace(
        "trials",
        rows(),
        sa.Column("id", sa.Integer(), primary_key=True),
        _session(),
        *_required(sa.Text(), "block"),
        *_required(sa.Integer(), "trial"),
        *_required(sa.Double(), "onset_ms", "end_ms"),
        *_required(sa.Boolean(), "timed_out", "training"),
        *_required(sa.Integer(), "layout", "paid_points"),
        *_required(sa.JSON(), "data"),
        sa.UniqueConstraint("session_id", "block", "trial", name="each_trial_once"),
    )


def _aois() -> None:
    _replace(
        "aois",
        (old | {"block": "dilemma", "layout": 1} for old in _rows("aois", "session_id", "aoi")),
        _session(primary_key=True),
        sa.Column("block", _SORTED_TEXT, primary_key=True),
        sa.Column("layout", sa.Integer(), primary_key=True),
        sa.Column("aoi", _SORTED_TEXT, primary_key=True),
        *_required(sa.Integer(), "left", "top", "width", "height"),
    )


def _answers() -> None:
    _replace(
        "answers",
        (old | {"block": "questionnaire"} for old in _rows("answers", "session_id", "time_ms", "item")),
        sa.Column("id", sa.Integer(), primary_key=True),
        _session(),
        *_required(sa.Text(), "block"),
        sa.Column("trial", sa.Integer()),
        *_required(sa.Text(), "item"),
        sa.Column("value", sa.Text()),
        *_required(sa.Double(), "time_ms"),
    )


def _groups() -> None:
    op.add_column("sessions", sa.Column("membership", sa.JSON(none_as_null=True)))
    op.create_table(
        "exchanges",
        _session(primary_key=True),
        sa.Column("block", _SORTED_TEXT, primary_key=True),
        sa.Column("round", sa.Integer(), primary_key=True),
        sa.Column("move", sa.Text()),
        sa.Column("other_move", sa.Text()),
        *_required(sa.Boolean(), "substitute"),
        sa.Column("partner", sa.Text()),
        sa.Column("clock_offset_ms", sa.Double()),
        sa.Column("clock_error_ms", sa.Double()),
    )
