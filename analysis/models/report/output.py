"""Results outside the report: its sections as text for a terminal, and rows as CSV."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from analysis.export.text import as_plain_text
from analysis.report.blocks import Heading, Notice, Paragraph, ResultTable, Section
from analysis.statistics.terminal import grid, wrap
from experiment_protocols.files.atomic import atomic_write


def as_text(sections: Sequence[Section]) -> str:
    """The sections without their figures."""
    return "\n\n".join(part for section in sections for part in _parts(section))


def _parts(section: Section) -> Iterator[str]:
    yield f"{section.title}\n{'=' * len(section.title)}"
    for block in section.blocks:
        match block:
            case Heading(text):
                yield f"{text}\n{'-' * len(text)}"
            case Paragraph(text) | Notice(text):
                yield wrap(text)
            case ResultTable(title, header, rows, note, label_columns):
                yield "\n".join(filter(None, [title, *grid([header, *rows], label_columns), wrap(note)]))


def write_rows(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """Writes a CSV file, with the keys of the first row as its header."""
    with atomic_write(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(as_plain_text(cell) if isinstance(cell, str) else cell for cell in row.values())
