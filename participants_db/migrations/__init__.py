"""Schema changes, through Alembic. A revision's id is the number that its file's name starts with."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from experiment_protocols.errors import PlaylabError

if TYPE_CHECKING:
    from participants_db.store import Store

FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    return sorted(file.name[1:5] for file in (FOLDER / "versions").glob("v*.py"))


def upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and an up-to-date store does not need it.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(settings, "head")


def bring_up_to_date(store: "Store") -> None:
    with store.reading() as connection:
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in revisions():
        raise PlaylabError(f"{store} was made by a newer Playlab, and was left untouched. Update Playlab.")
    if revision != revisions()[-1]:
        with store.writing() as connection:
            upgrade(connection)
