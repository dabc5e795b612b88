import csv
import gzip
import io

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.tables import read_table
from experiment_protocols.files.text import read_text

CLEAN = "code,score\n007,0.9\nNone,1250.5\nF,\n"
SAVED = {
    "clean": CLEAN.encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "german excel": b"sep=;\ncode;score\n007;0,9\nNone;1.250,5\nF;#N/A\n",
    "french": "code;score\n007;0,9\nNone;1\u202f250,5\nF;\n".encode(),
    "titles": b'"Scores, by code\n\n CODE , Score \n007, 0.9\n,\n\nNone, "1,250.5"\nF\n\n',
    "spaces": b"code   score\n007    0.9\nNone   1250.5\nF      NA\n",
    "other columns": b'"",score,note,code\n1,0.9,"a\nb",007\n2,1250.5,,None\n3,.,,F\n',
    "joined": b"code,score\n007,0.9\ncode,score\nNone,1250.5\nF,\n",
    "totals": b"n,code,score\n1,007,0.9\n2,None,1250.5\n3,F,\nTotal,,1251.4\nMean,,625.7\n",
}


@pytest.fixture
def save(tmp_path):
    def write(data):
        path = tmp_path / "таблица 1.csv"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


def workbook(sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for corner, row in cells.items():
                sheet.write_row(corner, row)
    return data.getvalue()


SHEET = {"B1": ["Scores"], "B3": ["Code", "Score"], "B4": ["007", 0.9], "B5": ["None", 1250.5], "B7": ["F"]}


@pytest.mark.parametrize("data", [*SAVED.values(), workbook({"Notes": {}, "A": SHEET})], ids=[*SAVED, "xlsx"])
def test_a_table_reads_the_same_however_it_was_saved(save, data):
    table = read_table(save(data), ["code", "score"], optional=["age"])
    assert table.text("code") == ["007", "None", "F"]
    np.testing.assert_array_equal(table.numbers("score"), [0.9, 1250.5, np.nan])
    assert "age" not in table


def test_a_column_may_go_by_other_names(save):
    table = read_table(save("Time Stamp,x\n5,1\n"), [("time_ms", "time_stamp")], optional=["X"])
    assert (table.numbers("time_ms")[0], table.numbers("X")[0]) == (5, 1)


def test_a_level_named_like_a_footer_is_kept(save):
    assert len(read_table(save("kind,x\nmin,1\nmax,2\nmin,3\nmax,4\n"), ["kind", "x"])) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1,234;0,5\n", 1.234),
        ("x;y\n1.234;0.5\n", 1.234),
        ("x,y\n1.234,5\n", 1.234),
        ("x\ty\n1.234\t5\n", 1.234),
        ("x;y\n1,234;5\n0,125;5\n", 1.234),
        ('x,y\n"1,234",5\n"1,234,567",5\n', 1234),
        ("x;y\n1.234;5\n1.234.567;5\n", 1234),
        ("x;y\n−1,5E-1;5\n", -0.15),
        ("x;y\n1'234.5;5\n", 1234.5),
        ("x,y\nTRUE,5\n", 1),
    ],
)
def test_other_cells_settle_what_a_mark_means(save, text, expected):
    assert read_table(save(text), ["x", "y"]).numbers("x")[0] == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("x;y\n900;1\n1.234;1\n", r"line 3: x is '1.234', which could be 1234"),
        ('x,y\n"1,234",1\n', r"line 2: x is '1,234', which could be 1234"),
        ("x;y\n0.5;1\n0,5;1\n", "line 3: x is '0,5', but '0.5' above"),
        ('Title\n\nx,y\n1,"a\nb"\n\n12 s,c\n', "line 7: x is '12 s', which is not a number"),
        ("x,y\n1e999,1\n", "line 2: .* not a finite number"),
        ("x,y\n1,1\nNA,1\n", "line 3: x has no value"),
        ("x,y\n0,5,1\n", "line 2: 3 cells under a header of 2"),
        ('x,y\n1,"a\n2,b\n', "line 2: a quotation mark is never closed"),
        ("x,X ,x,y\n1,2,3,4\n", "2 columns named 'x'"),
        ("x,z\n1,2\n", "no column 'y'. Its header seems to be: x, z"),
        ("x,y\n\n", "no rows"),
        ("", "is empty"),
        (gzip.compress(b"x,y\n1,2\n")[:-9], "damaged gzip"),
        (b"PK\x03\x04 cut short", "not a readable table"),
        (bytes(range(256)) * 9, "not text|no column"),
        (gzip.compress(b"0" * 2**21), "limit of 1 MB"),
        (b"0" * 2**21, "limit of 1 MB"),
        (b"x,y" + b",z" * 5000 + b"\n1,2", "limit of 5,000 columns"),
        (b"x,y" + b"\n" * 50_001, "limit of 50,000 lines"),
        (workbook({"A": {"A1": ["x", "y"], "XFD1048576": [1]}}), "10,000,000 cells"),
        (workbook({"A": {"A1": ["x", "y"]}, "B": {"A1": ["x", "y"]}}), r"several sheets \(A, B\)"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named(save, data, message):
    with pytest.raises(PlaylabError, match=message):
        read_table(save(data), ["x", "y"], max_mb=1).numbers("x", allow_missing=False)


def test_an_endless_line_is_refused(save):
    with pytest.raises(PlaylabError, match="1 MB in a line"):
        read_table(save(b"x,y\n1,2" + b"," * 2**21), ["x", "y"])


def test_text_in_a_windows_code_page(save):
    text = "Участник выбирает один из двух ходов и получает очки.\n"
    assert read_text(save(text.replace("\n", "\r\n").encode("cp1251"))) == text


@given(st.text("0123.,\n−éµЖ工€", min_size=1, max_size=60))
def test_utf_8_is_never_taken_for_a_code_page(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "table.csv"
    path.write_bytes(text.encode())
    assert read_text(path) == text


words = st.lists(
    st.sampled_from(["Zoë", "Инженер", "工程师", '"QA", lead', "a;b|c", "=1", "two\nlines"]),
    min_size=1,
    max_size=3,
).map(" ".join)


@given(
    rows=st.lists(st.tuples(words, st.floats(-1e9, 1e9)), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, separator, mark):
    rows = [*rows, ("last", 0.5)]
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        typed = [(word, repr(value).replace(".", mark)) for word, value in rows]
        csv.writer(file, delimiter=separator).writerows([("word", "value"), *typed])
    table = read_table(path, ["word", "value"])
    assert list(zip(table.text("word"), table.numbers("value"), strict=True)) == rows
