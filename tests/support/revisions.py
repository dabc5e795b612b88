"""A throw-away second revision of the schema, which stands for a later Playlab."""

import shutil

from participants_db import migrations

SECOND = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{new}", "{old}"


def upgrade():
    with op.batch_alter_table("sessions", recreate="always") as sessions:
        sessions.add_column(sa.Column("room", sa.Text()))
    op.execute("UPDATE sessions SET room = 'lab'")
"""


def later_migrations(folder):
    """Set `migrations.FOLDER` to the result."""
    shutil.copytree(migrations.FOLDER, folder, ignore=shutil.ignore_patterns("__pycache__"))
    old = migrations.newest()
    new = f"{int(old) + 1:04d}"
    (folder / "versions" / f"v{new}_room.py").write_text(SECOND.format(new=new, old=old), encoding="utf-8")
    return folder
