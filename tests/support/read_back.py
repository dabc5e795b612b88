"""Exports, read by other programs' readers."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook


def read_csv(folder):
    return runpy.run_path(str(folder / "load.py"))["load_playlab"](folder)


def read_parquet(folder):
    return {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}


def read_xlsx(folder):
    parts = {}
    for path in folder.glob("*.xlsx"):
        book = CalamineWorkbook.from_path(path)
        for name in book.sheet_names:
            header, *cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            parts[name] = pd.DataFrame(cells, columns=header, dtype=object)
    return joined(parts)


def read_sav(folder):
    return joined({path.stem: pyreadstat.read_sav(path)[0] for path in folder.glob("*.sav")})


def joined(parts):
    tables = {}
    for name in sorted(parts, key=lambda name: (len(name), name)):
        tables.setdefault(name.rstrip("0123456789_"), []).append(parts[name].mask(parts[name] == ""))
    return {name: pd.concat(frames, ignore_index=True) for name, frames in tables.items()}


READERS = {"csv": read_csv, "parquet": read_parquet, "xlsx": read_xlsx, "sav": read_sav}


def assert_same_tables(found, tables):
    assert set(found) == {*tables, "codebook", "settings"}
    for name, expected in tables.items():
        table = found[name].rename(columns={"with_v": "with"})
        for column, values in expected.items():
            if pd.api.types.is_numeric_dtype(values):
                assert not any(isinstance(value, str) for value in table[column]), (name, column)
                table[column] = table[column].astype(float).astype(values.dtype)
        plain = [frame.astype(object).where(frame.notna(), None) for frame in (table, expected)]
        assert_frame_equal(*plain, check_exact=True, obj=name)
    described = found["codebook"].groupby("table")["column"].agg(list)
    assert described.to_dict() == {name: list(found[name]) for name in found if name != "codebook"}


def bids_errors(dataset):
    if not (validator := shutil.which("bids-validator-deno", path=Path(sys.executable).parent)):
        pytest.skip("the BIDS validator is not installed")
    done = subprocess.run([validator, dataset, "--max-rows", "-1", "--json"], capture_output=True, text=True)
    result = json.loads(done.stdout)
    assert len(result["summary"]["subjects"]) == len(list(dataset.glob("sub-*")))
    return [issue for issue in result["issues"]["issues"] if issue["severity"] == "error"]
