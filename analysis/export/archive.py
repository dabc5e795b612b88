"""A bundle for a public archive: fresh codes, coarse demographics, no free text or dates, and checksums."""

import hashlib
import random
from dataclasses import replace
from pathlib import Path

from analysis.export.batches import all_batches
from analysis.export.csv_files import write_csv_batches
from analysis.export.readme import readme
from analysis.study import Study
from analysis.tables.catalogue import tables_of
from analysis.tables.definition import Scope, TableDefinition
from experiment_protocols.errors import PlaylabError
from participants_db.records import read_record
from participants_db.sessions import Session

_ABOUT = """\
Each CSV file is one table, and codebook.csv describes every column. load.R and
load.py read them into R and pandas. `sha256sum -c SHA256SUMS` checks the files.

Codes and group names are new, dealt at random, and no key to them was kept. Dates,
payments and typed text are left out. Numbers such as age come in bands. A band or
a chosen answer is blank wherever only a few people would have shared the
combination. People who were excluded, did not consent or began no task are left out.
Unfinished sessions are included: see the column status.
"""


def write_archive(study: Study, folder: Path) -> str:
    counted = [session for session in study.sessions if session.status != "excluded"]
    began = [session for session in counted if read_record(study.store, session, keys=False).has_data]
    sessions = _with_fresh_codes(began)
    if not sessions:
        raise PlaylabError(
            "Nobody in this store has begun a task and still counts, so there is nothing to publish."
        )
    tables = tables_of(Scope(study.store, sessions), public=True)
    write_csv_batches(all_batches(study.store, sessions, list(map(_public, tables))), folder)
    (folder / "README.txt").write_text(readme(sessions, _ABOUT), "utf-8")
    sums = "".join(f"{_sha256(path)}  {path.name}\n" for path in sorted(folder.iterdir()))
    (folder / "SHA256SUMS").write_text(sums, "utf-8", newline="\n")
    left_out = {
        "as excluded": len(study.sessions) - len(counted),
        "having begun no task": len(counted) - len(began),
    }
    note = "".join(f"Left out, {why}: {count}.\n" for why, count in left_out.items() if count)
    return (
        f"{note}Before you publish, read questionnaire.csv, and check that your consent form covers sharing."
    )


def _with_fresh_codes(sessions: list[Session]) -> list[Session]:
    """In a random order, since the order of enrolment would tell who is who."""
    shuffled = random.SystemRandom().sample(sessions, len(sessions))
    groups = dict.fromkeys(session.group.name for session in shuffled if session.group)
    names = {name: f"group{number:03d}" for number, name in enumerate(groups, 1)}
    return [
        replace(
            session,
            code=f"anon{number:04d}",
            group=session.group._replace(name=names[session.group.name]) if session.group else None,
        )
        for number, session in enumerate(shuffled, 1)
    ]


def _public(table: TableDefinition) -> TableDefinition:
    return replace(table, columns=tuple(column for column in table.columns if not column.private))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
