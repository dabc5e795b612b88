"""Each chunk of gaze names its fields, so that later versions can add some."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_FIELDS = "time_ms:<f8,tracker_ms:<f8,x_px:<f4,y_px:<f4,raw_x:<f4,raw_y:<f4,pupil:<f4"


def upgrade() -> None:
    op.add_column("gaze_chunks", sa.Column("fields", sa.Text(), nullable=False, server_default=_FIELDS))
    with op.batch_alter_table("gaze_chunks") as chunks:
        chunks.alter_column("fields", server_default=None)
