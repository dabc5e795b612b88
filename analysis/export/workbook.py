"""An xlsx file, written a column at a time. XlsxWriter goes cell by cell, and takes twelve times as long."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa

from analysis.export.text import TEXT, as_bytes, each_value, side_by_side
from experiment_protocols.errors import PlaylabError

SHEET_ROWS = 1_048_576  # Excel's limits
CELL_LENGTH = 32_767

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats-"
_HEADING, _STAYS_TEXT = 1, 2  # places in cellXfs
_FONT = '<sz val="11"/><name val="Calibri"/>'
_STYLE = 'numFmtId="0" fillId="0" borderId="0"'
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2"><font>{_FONT}</font><font><b/>{_FONT}</font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    f'<cellStyleXfs count="1"><xf {_STYLE} fontId="0"/></cellStyleXfs><cellXfs count="3">'
    f'<xf {_STYLE} fontId="0" xfId="0"/><xf {_STYLE} fontId="1" xfId="0" applyFont="1"/>'
    f'<xf {_STYLE} fontId="0" xfId="0" quotePrefix="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
# What XML cannot hold, and text that would be read as the escape for it.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Sheet:
    """Its rows wait in a temporary file, because a zip file takes one member at a time."""

    def __init__(self, name: str, first_rows: pa.Table, folder: Path) -> None:
        self.name = name
        self.room = SHEET_ROWS - 1
        self._widths = [_width(name, first_rows[name]) for name in first_rows.column_names]
        self.waiting = TemporaryFile(dir=folder)  # noqa: SIM115 (the workbook closes it)
        headings = "".join(_text_cell(name, _HEADING) for name in first_rows.column_names)
        self.waiting.write(f"<row>{headings}</row>".encode())

    def append(self, rows: pa.Table) -> None:
        self.room -= len(rows)
        self.waiting.write(as_bytes(side_by_side(["<row>", *map(_cells, rows.columns), "</row>"])))

    def write_to(self, member: IO[bytes]) -> None:
        widths = "".join(
            f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
            for number, width in enumerate(self._widths, 1)
        )
        corner = f"{_letters(len(self._widths))}{SHEET_ROWS - self.room}"
        member.write(
            f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{corner}"/>'
            '<sheetViews><sheetView workbookViewId="0">'
            '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
            f"</sheetView></sheetViews><cols>{widths}</cols><sheetData>".encode()
        )
        self.waiting.seek(0)
        shutil.copyfileobj(self.waiting, member, 2**20)
        member.write(b"</sheetData></worksheet>")


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sheets: dict[str, list[Sheet]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for sheets in self.sheets.values():
            for sheet in sheets:
                sheet.waiting.close()

    def append(self, name: str, rows: pa.Table) -> None:
        """A table that outgrows its sheet goes on in name_2, name_3 and so on."""
        if name not in self.sheets:
            self.sheets[name] = [Sheet(name, rows, self.path.parent)]
        sheets = self.sheets[name]
        while len(rows):
            if not sheets[-1].room:
                sheets.append(Sheet(f"{name}_{len(sheets) + 1}", rows, self.path.parent))
            room = sheets[-1].room
            sheets[-1].append(rows[:room])
            rows = rows[room:]

    def save(self, order: Sequence[str]) -> None:
        sheets = [sheet for name in sorted(self.sheets, key=order.index) for sheet in self.sheets[name]]
        with ZipFile(self.path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, part in _index_parts([sheet.name for sheet in sheets]).items():
                archive.writestr(name, _XML + part)
            for number, sheet in enumerate(sheets, 1):
                with archive.open(f"xl/worksheets/sheet{number}.xml", "w") as member:
                    sheet.write_to(member)


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = (
        each_value(column, _text_cell)
        if column.type == TEXT
        else side_by_side(["<c><v>", column, "</v></c>"])
    )
    return cells.fill_null("<c/>")


def _text_cell(text: str, style: int = _STAYS_TEXT) -> str:
    if len(text) > CELL_LENGTH:
        raise PlaylabError(f"The text {text[:40]!r}… is too long for an Excel cell. Use --format csv.")
    written = escape(_NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text), {"\r": "&#13;"})
    spaces = ' xml:space="preserve"' if text != text.strip() or "\n" in text else ""
    return f'<c s="{style}" t="inlineStr"><is><t{spaces}>{written}</t></is></c>'


def _width(name: str, column: pa.ChunkedArray) -> int:
    texts = column[:300].drop_null().to_pylist() if column.type == TEXT else []
    return min(max(10, len(name), *map(len, texts)) + 2, 70)


def _letters(number: int) -> str:
    """A column's name: 1 is A, and 27 is AA."""
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + last)


def _index_parts(names: list[str]) -> dict[str, str]:
    parts = [("worksheet", f"worksheets/sheet{number}.xml") for number in range(1, len(names) + 1)]
    parts.append(("styles", "styles.xml"))
    types = "".join(
        f'<Override PartName="/xl/{part}" ContentType="{_CONTENT}officedocument.spreadsheetml.{kind}+xml"/>'
        for kind, part in [("sheet.main", "workbook.xml"), *parts]
    )
    tabs = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1))
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_CONTENT}package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "xl/styles.xml": _STYLES,
    }


def _relations(targets: list[tuple[str, str]]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
