"""Schema changes, through Alembic. A revision's id is the number that its file's name starts with."""

from pathlib import Path

from sqlalchemy import Connection

from participants_db.errors import NewerStore

FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    return sorted(file.name[1:5] for file in (FOLDER / "versions").glob("v*.py"))


def newest() -> str:
    return revisions()[-1]


def require_known(revision: str | None, store: object) -> str:
    """Refuses a store of a later format than this Playlab's."""
    if revision not in revisions():
        raise NewerStore(f"{store} was made by a newer Playlab, and was left untouched. Update Playlab.")
    return str(revision)


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Runs inside the caller's transaction, so that a failure changes nothing."""
    # Alembic is slow to import, and an up-to-date store does not need it.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(settings, revision)
