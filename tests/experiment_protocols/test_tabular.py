import csv
import gzip
import io
import re

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files import tables
from experiment_protocols.files.tables import name_lines, read_table
from experiment_protocols.files.text import read_text

CLEAN = "code,score\n007,0.9\nNone,1250.5\nF,\n"
SAVED = {
    "clean": CLEAN.encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "german excel": b"sep=;\ncode;score\n007;0,9\nNone;1.250,5\nF;#N/A\n",
    "french": "code;score\n007;0,9\nNone;1\u202f250,5\nF;\n".encode(),
    "titles": b'"Scores, by code\n\n CODE , Score \n007, 0.9\n,\n\nNone, "1,250.5"\nF\n\n',
    "spaces": b"code   score\n007    0.9\nNone   1250.5\nF      NA\n",
    "other columns": b'"",score,note,code\n1,0.9,"a\nb",007\n2,1250.5,,None\n3,.,,F\n',
    "R": b'"code" "score"\n"1" "007" 0.9\n"2" "None" 1250.5\n"4" "F" NA\n',
    "R, unquoted": b"code\tscore\nAda\t007\t0,9\nBob\tNone\t1250,5\nCy\tF\tNA\n",
    "R, with commas": b"code,score\n1,007,0.9\n2,None,1250.5\n3,F,NA\n",
    "a separator after each row": b"code;score\n007;0.9;\nNone;1250.5;\nF;;\n",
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


def test_row_names_are_a_column_and_dots_in_names_do_not_matter(save):
    for header in ('"other.choice","n"', '"","other.choice","n"'):
        table = read_table(save(f'{header}\n"Ada","c",1\n"Bob","d",2\n'), ["other_choice", "row.names"])
        assert (table.text("row.names"), table.text("other_choice")) == (["Ada", "Bob"], ["c", "d"])
        assert table.header == ["row.names", "other.choice", "n"]
    with pytest.raises(PlaylabError, match=r"has no row names. Name one of its columns: x, y"):
        read_table(save("x,y\n1,2\n"), ["row.names"])


ROWS = "name,x,y\na,1,10\nb,2,30\nc,6,20\n"
SUMMARY = "Left out as a summary of the rows above: "
DATA = "Read as data, though named like a summary: "


@pytest.mark.parametrize(
    ("text", "names", "left_out"),
    [
        (ROWS, "abc", []),
        (ROWS + "\n,,\n", "abc", []),
        (ROWS + "Total:,9,60\n", "abc", [SUMMARY + "line 5 (Total:)."]),
        (
            ROWS + "Mean,3,\nSD,2.65,10\nmax,6,30",
            "abc",
            [SUMMARY + "line 5 (Mean), line 6 (SD), line 7 (max)."],
        ),
        (ROWS + "SD,4,10\n", [*"abc", "SD"], [DATA + "line 5 (SD)."]),
        (ROWS + "total,4,60\n", [*"abc", "total"], [DATA + "line 5 (total)."]),
        (ROWS + "Max,6,30\n", [*"abc", "Max"], [DATA + "line 5 (Max)."]),
        (ROWS + "Max,1,1\nSum,10,61\n", [*"abc", "Max"], [SUMMARY + "line 6 (Sum).", DATA + "line 5 (Max)."]),
        ("name,x,y\na,1,1\nb,3,3\nmean,2,2\n", ["a", "b", "mean"], [DATA + "line 4 (mean)."]),
        ("name,x,y\nsum,1,1\nb,1,1\nsum,2,2\n", ["sum", "b", "sum"], []),
        ("Pilot\n\n" + ROWS, "abc", ["Left out above the header: line 1."]),
        (ROWS + "# a note\n#a,b\n# c,,\n# d,e,f,g\n", "abc", ["Left out as comments: lines 5-8."]),
        (ROWS + "# 4,1,1\n", [*"abc", "# 4"], ["Read as data, though beginning with #: line 5."]),
        (ROWS + "#N/A,,\n", [*"abc", "#N/A"], []),
        (ROWS + ROWS, "abcabc", ["Left out as a repeat of the header: line 5."]),
        (
            "name,x,y,z,,\na,1,1,1,,note\n,,,1,,\n",
            "a",
            [
                "Left out as empty in every column that is used: line 3.",
                "Columns not used: z, column 6 (no name).",
            ],
        ),
        (
            'name,x,y\na,1,"1\nb,2,2\nc,3,3"\nd,4,4\n',
            "ad",
            ["Read as part of the row above, because of a quotation mark: lines 3-4."],
        ),
        (
            workbook({"Notes": {"A1": ["hi"]}, "Empty": {}, "A": {"A1": ["name", "x", "y"], "A2": ["a"]}}),
            "a",
            ["Sheets not used: Notes."],
        ),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
@pytest.mark.parametrize("batch_cells", [1, 1000])
def test_whatever_is_left_out_is_named(save, monkeypatch, batch_cells, text, names, left_out):
    monkeypatch.setattr(tables, "BATCH_CELLS", batch_cells)
    table = read_table(save(text), ["name", "x", "y"])
    assert (table.text("name"), table.left_out) == (list(names), left_out)


@given(st.lists(st.sampled_from(["a,1", "# b,2", "# c", "", ",", "x,y", "max,1", "Total,2", "d", "SD,0"])))
def test_every_line_with_text_is_read_or_named(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    path.write_text("\n".join(["x,y", "first,1", *rows]), encoding="utf-8")
    table = read_table(path, ["x", "y"])
    named = re.findall(r"(\d+)(?:-(\d+))?", " ".join(line for line in table.left_out if "Left out" in line))
    left_out = [line for first, last in named for line in range(int(first), int(last or first) + 1)]
    assert sorted([*table.lines, *left_out]) == [
        2,
        *(line for line, row in enumerate(rows, 3) if row.strip(",")),
    ]


def test_very_many_lines_are_counted():
    assert name_lines(np.arange(1, 301, 2)).endswith(" 197, 199 and 50 more")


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
        ("x,y\n1,12,5\n2,13,5\n", "line 2: 3 cells under a header of 2"),
        ('x,y\n1,2\n1,"a\n' + "2,b\n" * 40_000, "line 3: .* never closed"),
        ('x,y\n1,"a\n2,b\n', "line 2: a quotation mark is never closed"),
        ("x,X ,x,y\n1,2,3,4\n", "2 columns named 'x'"),
        ("x,z\n1,2\n", "no column 'y'. Its header seems to be: x, z"),
        ("x,y\n\n", "no rows"),
        ("", "is empty"),
        (gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "damaged gzip"),
        (b"PK\x03\x04 cut short", "not a readable table"),
        (bytes(range(256)) * 9, "not text|no column"),
        (gzip.compress(b"0" * 2**21, mtime=0), "limit of 1 MB"),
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


@pytest.mark.parametrize(
    ("levels", "encoding", "named"),
    [
        (["Başlangıç", "Işık", "Dağ"], "cp1254", "Windows-1254"),
        (["Начало", "Светлина", "Планина"], "cp1251", "Windows-1251"),
        (["fácil", "niño", "größer"], "cp1252", "Windows-1252"),
        (["Işık", "Начало"], "utf-16-le", None),
        (["Işık", "Начало"], "utf-8", None),
    ],
)
def test_an_encoding_is_named_unless_it_is_unicode(save, levels, encoding, named):
    text = "level,x\n" + "".join(f"{level},{row}.5\n" for row, level in enumerate(levels * 4))
    path = save(text.replace("\n", "\r\n").encode(encoding))
    table = read_table(path, ["level", "x"])
    assert (table.text("level"), read_text(path)) == (levels * 4, text)
    assert [named in line for line in table.left_out] == [True] * bool(named)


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
