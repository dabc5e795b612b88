"""Gaze chunks name their fields, payments keep their own name and local time, and erased codes are listed."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_FIELDS = "time_ms:<f8,tracker_ms:<f8,x_px:<f4,y_px:<f4,raw_x:<f4,raw_y:<f4,pupil:<f4"


def upgrade() -> None:
    op.add_column("gaze_chunks", sa.Column("fields", sa.Text(), nullable=False, server_default=_FIELDS))
    with op.batch_alter_table("gaze_chunks") as chunks:
        chunks.alter_column("fields", server_default=None)
    _move_names_to_payments()
    _make_payment_times_local()
    _list_retired_numbers()


def _move_names_to_payments() -> None:
    """Every receipt of a session showed the session's one name, and goes on showing it."""
    op.add_column("payments", sa.Column("name", sa.Text()))
    op.execute(
        "UPDATE payments SET name = (SELECT name FROM names WHERE names.session_id = payments.session_id)"
    )
    op.drop_table("names")


def _make_payment_times_local() -> None:
    """Receipts showed the time in this computer's zone. An erased person's payment has only a day."""
    payments = sa.table("payments", sa.column("receipt"), sa.column("paid_at"))
    for receipt, paid_at in op.get_bind().execute(sa.select(payments)).all():
        if (moment := datetime.fromisoformat(paid_at)).tzinfo:
            local = moment.astimezone().isoformat()
            op.execute(sa.update(payments).filter_by(receipt=receipt).values(paid_at=local))


def _list_retired_numbers() -> None:
    preferences = sa.table("preferences", sa.column("name"), sa.column("value", sa.JSON()))
    old = preferences.c.name == "highest_erased_numbers"
    if highest := op.get_bind().scalar(sa.select(preferences.c.value).where(old)):
        numbers = {prefix: [number] for prefix, number in highest.items()}
        op.execute(sa.update(preferences).where(old).values(name="retired_numbers", value=numbers))
