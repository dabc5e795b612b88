"""Excel workbooks with a sheet for each table. The samples get a workbook of their own."""

from contextlib import ExitStack
from pathlib import Path

from analysis.export.batches import study_batches
from analysis.export.workbook import Workbook
from analysis.study import Study


def write_xlsx(study: Study, folder: Path) -> str | None:
    order = ["codebook", *study.definitions, "settings"]
    with ExitStack() as scratch:
        tables = scratch.enter_context(Workbook(folder / "playlab.xlsx"))
        samples = scratch.enter_context(Workbook(folder / "samples.xlsx"))
        for table, rows in study_batches(study):
            (samples if table.name == "samples" else tables).append(table.name, rows)
        for book in (tables, samples):
            book.save(order)
    long = [name for book in (tables, samples) for name, sheets in book.sheets.items() if len(sheets) > 1]
    return f"Too long for one sheet, and continued on further ones: {', '.join(long)}." if long else None
