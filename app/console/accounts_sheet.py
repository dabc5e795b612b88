"""The ledger for the accounts office. It has names, and no codes, points or times of day."""

from collections.abc import Sequence
from io import BytesIO

from xlsxwriter import Workbook

from participants_db.payments import Entry, totals

_COLUMNS = {"Date": 12, "Receipt": 26, "Name": 34, "Amount": 12, "Currency": 10, "Remark": 30}


def accounts_sheet(entries: Sequence[Entry]) -> BytesIO:
    """An Excel workbook."""
    file = BytesIO()
    with Workbook(file, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet("Payments")
        bold, day = (
            book.add_format({"bold": True}),
            book.add_format({"num_format": "yyyy-mm-dd", "align": "left"}),
        )
        money = [book.add_format({"num_format": f"#,##{0:.{decimals}f}"}) for decimals in range(4)]
        sheet.write_row(0, 0, _COLUMNS, bold)
        for column, width in enumerate(_COLUMNS.values()):
            sheet.set_column(column, column, width)
        sheet.freeze_panes(1, 0)
        sheet.fit_to_pages(1, 0)
        # Receipt numbers are random within a day, whereas the order of paying is that of the codes.
        for row, entry in enumerate(sorted(entries, key=lambda entry: (entry.day, entry.receipt)), 1):
            sheet.write_datetime(row, 0, entry.day, day)
            sheet.write_number(row, 3, entry.amount, money[entry.decimals])
            for column, text in {
                1: entry.receipt,
                2: entry.name,
                4: entry.currency,
                5: _remark(entry),
            }.items():
                if text:
                    sheet.write_string(row, column, text)
        decimals = {entry.currency: entry.decimals for entry in entries}
        for row, (currency, total) in enumerate(totals(entries).items(), len(entries) + 2):
            sheet.write_string(row, 2, "Total", bold)
            sheet.write_number(row, 3, total, money[decimals[currency]])
            sheet.write_string(row, 4, currency, bold)
    file.seek(0)
    return file


def _remark(entry: Entry) -> str:
    if entry.minor_units < 0:
        return "Cancels an earlier entry"
    if entry.taken_back:
        return "Taken back"
    return "" if entry.code else "Name erased on request, or lost"
