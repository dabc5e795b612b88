"""The one way in: `export_study`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from analysis.export.archive import write_archive
from analysis.export.bids import write_bids
from analysis.export.csv_files import write_csv
from analysis.export.folder import Destination
from analysis.export.parquet import write_parquet
from analysis.export.readme import exclusion_counts
from analysis.export.spss import write_sav
from analysis.export.xlsx import write_xlsx
from analysis.study import Study
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint


class Format(NamedTuple):
    write: Callable[[Study, Path], str | None]  # may return a note for the user
    exclusive: bool = False


FORMATS = {
    "csv": Format(write_csv),
    "xlsx": Format(write_xlsx),
    "parquet": Format(write_parquet),
    "sav": Format(write_sav),
    "bids": Format(write_bids, exclusive=True),
    "archive": Format(write_archive, exclusive=True),
}


def export_study(study: Study, folder: Path, format: str = "csv", overwrite: bool = False) -> str:
    """Writes the whole export or none of it, and returns what to tell the user."""
    if format not in FORMATS:
        raise PlaylabError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    study.require_sessions()
    write, exclusive = FORMATS[format]
    with Destination(folder, format, overwrite, exclusive).draft() as draft:
        note = write(study, draft)
    return "\n".join([*_summary(study, folder, format), *filter(None, [note])])


def _summary(study: Study, folder: Path, format: str) -> list[str]:
    count = len(study.sessions)
    lines = [f"Exported {count} session{'s' * (count != 1)} from {study.store} to {folder} as {format}."]
    if others := sum(session.status != "finished" for session in study.sessions):
        lines.append(f"Unfinished or dismissed: {others}. See the column status before you analyse.")
    lines += exclusion_counts(study)
    for part, found in study.settings.items():
        variants = {
            (p.condition_name, fingerprint(p, part)) for p in study.scope.protocols if part in p.tasks
        }
        if len(variants) > len(dict(variants)):  # conditions differ on purpose
            lines.append(
                f"The {part} ran under {len(found)} different settings. "
                f"The column {part}_settings tells them apart."
            )
    versions = {
        (session.protocol.condition_name, wording_fingerprint(session.protocol)) for session in study.sessions
    }
    if len(versions) > len(dict(versions)):
        lines.append("The protocols differ in name or wording. The column wording tells them apart.")
    return lines
