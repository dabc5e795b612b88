"""Each folder holds a store of one format version, and the tables exported from it then. Never edit them.

In each, a script played P007 through the real windows, and was killed on the way. The rest is simulated.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from app.cli.main import main
from participants_db import migrations
from participants_db.notes import notes_of
from participants_db.payments import ledger
from participants_db.records import read_gaze
from participants_db.sessions import find_session
from participants_db.store import open_store

FORMATS = sorted(store.parent for store in Path(__file__).parent.glob("*/store.db"))
GAZE_SAMPLES = {"0001": 547, "0003": 819}


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_newest_format_has_a_store():
    assert FORMATS[-1].name == migrations.newest()


@pytest.mark.parametrize("write", [False, True], ids=["read", "migrated"])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_an_earlier_store_opens_verifies_and_exports_what_it_did(folder, write, tmp_path):
    db = str(shutil.copyfile(folder / "store.db", tmp_path / "store.db"))
    with open_store(db, write=write) as store:
        person = find_session(store, "P007")
        assert len(read_gaze(store, person).samples) == GAZE_SAMPLES[folder.name]
        assert [entry.name for entry in ledger(store)] == ["Example name"]
        assert len(notes_of(store, person)) == 1
    assert main(["verify", "--db", db]) == 0
    assert main(["export", "--out", str(tmp_path / "out"), "--include", "simulated,model", "--db", db]) == 0
    for table in folder.glob("*.csv"):
        then = as_text(table)
        pd.testing.assert_frame_equal(as_text(tmp_path / "out" / table.name)[then.columns], then)
