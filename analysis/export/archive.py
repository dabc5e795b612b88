"""A bundle for a public archive: fresh codes, coarse demographics, no free text or dates, and checksums."""

import hashlib
import random
from dataclasses import replace
from pathlib import Path

from analysis.export.anonymity import SMALLEST_GROUP, public_questionnaire
from analysis.export.batches import all_batches
from analysis.export.csv_files import write_csv_batches
from analysis.export.readme import readme
from analysis.study import Study
from analysis.tables.catalogue import tables_of
from analysis.tables.definition import TableDefinition
from experiment_protocols.errors import PlaylabError
from participants_db.records import Outline, read_outline
from participants_db.sessions import Session

_ABOUT = f"""\
Each CSV file is one table, and codebook.csv describes every column. load.R and
load.py read them into R and pandas. `sha256sum -c SHA256SUMS` checks the files.

Codes are new and were dealt at random, and no key to them was kept. Dates,
payments and typed text are left out. Numbers such as age come in bands. A band or
a chosen answer is blank wherever fewer than {SMALLEST_GROUP} people would have shared the
combination. People who did not consent, or began no task, are left out.
"""


def write_archive(study: Study, folder: Path) -> str:
    began = [session for session in study.sessions if _took_part(read_outline(study.store, session))]
    sessions = _with_fresh_codes(began)
    if not sessions:
        raise PlaylabError("Nobody in this store has begun a task, so there is nothing to publish.")
    tables = tables_of(sessions, public_questionnaire(study.store, sessions))
    write_csv_batches(all_batches(study.store, sessions, list(map(_public, tables))), folder)
    (folder / "README.txt").write_text(readme(sessions, _ABOUT), "utf-8")
    sums = "".join(f"{_sha256(path)}  {path.name}\n" for path in sorted(folder.iterdir()))
    (folder / "SHA256SUMS").write_text(sums, "utf-8", newline="\n")
    left_out = len(study.sessions) - len(sessions)
    note = f"Left out, having begun no task: {left_out}.\n" if left_out else ""
    return (
        f"{note}Before you publish, read questionnaire.csv, and check that your consent form covers sharing."
    )


def _took_part(outline: Outline) -> bool:
    """Nothing of this is recorded before consent."""
    return bool(outline.trials or outline.answers or outline.named("game_started"))


def _with_fresh_codes(sessions: list[Session]) -> list[Session]:
    """In a random order, since the order of enrolment would tell who is who."""
    shuffled = random.SystemRandom().sample(sessions, len(sessions))
    return [replace(session, code=f"anon{number:04d}") for number, session in enumerate(shuffled, 1)]


def _public(table: TableDefinition) -> TableDefinition:
    return replace(table, columns=tuple(column for column in table.columns if not column.private))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
