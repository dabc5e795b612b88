"""Each format, read back by another program's reader, holds exactly the tables of the Python interface."""

import csv
import functools
import json
import shutil
import subprocess

import openpyxl
import pandas as pd
import pyarrow.parquet
import pyreadstat
import pytest

from analysis.export import batches, spss, workbook
from analysis.export.formats import export_study
from tests.support.awkward_store import OCCUPATIONS, SECRETS, awkward_study, expected_tables
from tests.support.read_back import READERS, assert_same_tables, read_csv


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def folder_of(format):
        return export(tmp_path_factory.mktemp("износ ") / format, format)

    return folder_of


def export(folder, format):
    with awkward_study() as study:
        export_study(study, folder, format)
    return folder


def assert_holds_the_tables(found):
    assert all(map(len, expected_tables().values()))
    assert_same_tables(found, expected_tables())


@pytest.mark.parametrize("format", READERS)
def test_every_value_survives(exported, format):
    assert_holds_the_tables(READERS[format](exported(format)))


@pytest.mark.parametrize("format", READERS)
def test_batches_and_row_limits_lose_nothing(tmp_path, monkeypatch, format):
    monkeypatch.setattr(batches, "BATCH_ROWS", 100)
    monkeypatch.setattr(workbook, "SHEET_ROWS", 601)
    monkeypatch.setattr(spss, "FILE_ROWS", 1000)
    assert_holds_the_tables(READERS[format](export(tmp_path, format)))
    if format == "xlsx":
        book = openpyxl.load_workbook(tmp_path / "samples.xlsx")
        assert [sheet.max_row for sheet in book][:6] == [601] * 6
    if format == "sav":
        assert (tmp_path / "samples_3.sav").exists()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_every_value_survives_into_r(exported, tmp_path, locale):
    """R reports each value as its bytes or its hexadecimal digits, which no reader can blur."""
    script = r"""
        source("load.R")
        study <- load_playlab()
        stopifnot(identical(attr(study$aois$width, "label"), "Its width"))
        exact <- function(x)
          if (is.character(x)) paste(c("t", charToRaw(x)), collapse = "") else sprintf("%a", x)
        for (name in names(study)) for (column in names(study[[name]])) {
          values <- vapply(study[[name]][[column]], function(x) if (is.na(x)) "NA" else exact(x), "")
          cat(name, column, values, "\n")
        }
    """
    (tmp_path / "check.R").write_text(script, "utf-8")
    command = [shutil.which("Rscript"), tmp_path / "check.R"]
    environment = {"LC_ALL": locale, "PATH": "/usr/bin:/bin"}
    done = subprocess.run(command, cwd=exported("csv"), env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    def value(word):
        return (
            None
            if word == "NA"
            else bytes.fromhex(word[1:]).decode()
            if word[0] == "t"
            else float.fromhex(word)
        )

    found = {}
    for name, column, *words in map(str.split, done.stdout.splitlines()):
        found.setdefault(name, {})[column] = list(map(value, words))
    assert_holds_the_tables({name: pd.DataFrame(columns, dtype=object) for name, columns in found.items()})


def test_csv_has_the_promised_columns(exported):
    promised = {
        "participants": "participant kind status protocol points payment",
        "dilemma_trials": "participant trial training payoff_t payoff_r payoff_p payoff_s ci choice label "
        "opponent_choice points opponent_points total_points rt_ms",
        "aois": "participant aoi left top width height",
        "aoi_looks": "participant trial aoi fixations dwell_ms",
        "platformer_games": "participant game position time_s success deaths unique_states interrupted",
        "keystrokes": "participant game time_ms tick key action",
        "samples": "participant trial time_ms x_px y_px",
        "fixations": "participant trial onset_ms offset_ms x_px y_px",
    }
    for name, columns in promised.items():
        header = (exported("csv") / f"{name}.csv").read_text("utf-8-sig").partition("\n")[0]
        assert header.split(",")[: len(columns.split())] == columns.split()


def test_no_csv_cell_runs_in_a_spreadsheet(exported):
    texts = set()
    for path in exported("csv").glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            texts |= {cell for row in csv.reader(file) for cell in row if not cell.lstrip("-")[:1].isdigit()}
    assert "'=1+1" in texts
    assert not [text for text in texts if text.startswith(tuple("=+-@"))]


def test_csv_is_marked_as_utf8_for_excel_where_that_matters(exported):
    assert (exported("csv") / "questionnaire.csv").read_bytes().startswith(b"\xef\xbb\xbfparticipant,")
    assert (exported("csv") / "calibrations.csv").read_bytes().startswith(b"participant,")


def test_xlsx_text_is_text(exported):
    sheet = openpyxl.load_workbook(exported("xlsx") / "playlab.xlsx")["questionnaire"]
    cells = {row[0].value: row[3] for row in sheet.iter_rows(min_row=2)}
    assert (cells["TRUE"].value, cells["TRUE"].data_type, cells["TRUE"].quotePrefix) == ("=1+1", "s", True)
    assert cells["1e5"].value == OCCUPATIONS["1e5"]


def test_sav_is_labelled_within_the_limits_of_spss(exported):
    _, about = pyreadstat.read_sav(exported("sav") / "questionnaire.sav", metadataonly=True)
    assert about.column_names_to_labels["age"] == "Age? " + "ж" * 125
    assert about.variable_value_labels["gender"]["F"] == "ж" * 60
    assert about.variable_value_labels["with_v"] == {-3: "Never"}
    _, about = pyreadstat.read_sav(exported("sav") / "dilemma_trials.sav", metadataonly=True)
    assert about.variable_value_labels["choice"] == {"C": "Cooperate", "D": "Defect"}
    assert about.column_names_to_labels["rt_ms"].endswith("[ms]")


def test_parquet_columns_carry_their_units(exported):
    schema = pyarrow.parquet.read_schema(exported("parquet") / "dilemma_trials.parquet")
    assert schema.field("rt_ms").metadata[b"unit"] == b"ms"


def test_settings_that_differ_can_be_looked_up(exported):
    tables = read_csv(exported("csv"))
    hover = tables["settings"].query("setting == 'reveal_on_hover' and value == 'true'")["fingerprint"].item()
    assert list(tables["participants"].set_index("dilemma_settings")["participant"][[hover]]) == ["NA"]


def test_names_and_notes_reach_no_table(exported):
    everything = json.dumps([table.to_numpy().tolist() for table in read_csv(exported("csv")).values()])
    assert "fell asleep" in everything
    assert not any(secret in everything for secret in SECRETS)
