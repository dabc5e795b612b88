"""Other revisions of the schema: the first release's store, and a throw-away one for a later Playlab."""

import shutil
from pathlib import Path

from participants_db import migrations

FIRST_RELEASE = Path(__file__).parents[1] / "recordings" / "0001" / "store.db"
SECOND = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{new}", "{old}"


def upgrade():
    in_a_file = op.get_bind().dialect.name == "sqlite"
    with op.batch_alter_table("sessions", recreate="always" if in_a_file else "auto") as sessions:
        sessions.add_column(sa.Column("room", sa.Text()))
    op.execute("UPDATE sessions SET room = 'lab'")
    {last_step}
"""


def later_migrations(folder, last_step=""):
    """Set `migrations.FOLDER` to the result."""
    shutil.copytree(migrations.FOLDER, folder, ignore=shutil.ignore_patterns("__pycache__"))
    old = migrations.newest()
    new = f"{int(old) + 1:04d}"
    (folder / "versions" / f"v{new}_room.py").write_text(
        SECOND.format(new=new, old=old, last_step=last_step), encoding="utf-8"
    )
    return folder
