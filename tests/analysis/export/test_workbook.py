import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from analysis.export.text import TEXT
from analysis.export.workbook import CELL_LENGTH, Workbook
from experiment_protocols.errors import PlaylabError

LOOKALIKES = ["=1+1", "{=1}", "1e5", "007", "TRUE", "2020-01-02", " a ", "a\r\nb", "_x0041_", "http://a.b/c"]


def read_back(folder, tables):
    with Workbook(folder / "book.xlsx") as book:
        for name, rows in tables.items():
            book.append(name, rows)
        book.save(list(tables))
    with CalamineWorkbook.from_path(book.path) as written:
        sheets = (written.get_sheet_by_name(name, load_merged_cells=False) for name in written.sheet_names)
        return {sheet.name: sheet.to_python() for sheet in sheets}


@given(st.lists(st.tuples(st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False))))
def test_text_and_numbers_come_back_exactly(tmp_path_factory, cells):
    texts, numbers = zip(*cells, *((text, 0.1 + 0.2) for text in LOOKALIKES), strict=True)
    rows = pa.table({"text": pa.array(texts, TEXT), "number": numbers})
    _, *found = read_back(tmp_path_factory.mktemp("book"), {"a": rows})["a"]
    assert list(map(tuple, found)) == list(zip(texts, numbers, strict=True))


def test_a_table_without_rows_keeps_its_headings(tmp_path):
    rows = pa.table({"text": pa.array([], TEXT), "flag": pa.array([], pa.int8())})
    assert read_back(tmp_path, {"a": rows}) == {"a": [["text", "flag"]]}


def test_long_names_are_cut_to_what_excel_allows_and_stay_apart(tmp_path):
    tables = {f"{'n' * 31}_{number}": pa.table({"a": [number]}) for number in (7, 8)}
    assert read_back(tmp_path, tables) == {"n" * 31: [["a"], [7]], "n" * 29 + "_2": [["a"], [8]]}


def test_text_that_fits_no_cell_is_refused(tmp_path):
    with pytest.raises(PlaylabError, match="too long for an Excel cell"):
        read_back(tmp_path, {"a": pa.table({"a": pa.array(["ж" * (CELL_LENGTH + 1)], TEXT)})})
