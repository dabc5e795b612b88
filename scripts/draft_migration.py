"""Prints the Alembic operations that take the newest revision to participants_db/schema.py."""

from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from participants_db import migrations
from participants_db.schema import metadata

with create_engine("sqlite://").begin() as connection:
    migrations.upgrade(connection)
    changes = produce_migrations(MigrationContext.configure(connection), metadata).upgrade_ops
    assert changes is not None
    print(render_python_code(changes, render_as_batch=bool(migrations.revisions())))
