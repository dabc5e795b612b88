"""Reads a Playlab export with the types in its codebook, so that the code 007 and the answer None stay text.

from load import load_playlab

study = load_playlab("export")
study["dilemma_trials"]
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd


def load_playlab(folder: str | Path = ".", tables: Iterable[str] = ()) -> dict[str, pd.DataFrame]:
    """The named tables, or all of them, and the codebook."""
    codebook = _read(Path(folder) / "codebook.csv", ["unit", "meaning", "values"])
    texts = codebook[codebook["type"] == "text"]
    return {"codebook": codebook} | {
        name: _read(Path(folder) / f"{name}.csv", list(texts["column"][texts["table"] == name]))
        for name in tables or codebook["table"].unique()
    }


def _read(path: Path, texts: list[str]) -> pd.DataFrame:
    rows = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""])
    # An apostrophe was put before any text that a spreadsheet would run as a formula.
    return rows.assign(**{name: rows[name].str.removeprefix("'") for name in texts})
