import hashlib
import re
import runpy
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.export.formats import export_study
from analysis.study import Study
from analysis.tasks.questionnaire.anonymity import SMALLEST_GROUP, blank_rare
from participants_db.store import open_store
from tests.support.awkward_store import OCCUPATIONS, awkward_study, expected_tables, protocol_with, recording


def archived(study, folder):
    export_study(study, folder, "archive")
    return runpy.run_path(str(folder / "load.py"))["load_playlab"](folder)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with awkward_study() as study:
        return folder, archived(study, folder)


def test_no_code_text_date_or_payment_is_left(bundle):
    folder, tables = bundle
    cells = {cell for table in tables.values() for cell in table.to_numpy().ravel() if isinstance(cell, str)}
    assert not cells & {*OCCUPATIONS, *OCCUPATIONS.values(), "SIM001", "-fell asleep", "No eye."}
    assert not {"payment", "occupation", "q_occupation"} & set(tables["codebook"]["column"])
    assert not any(re.search(rb"\d{4}-\d\d-\d\d", path.read_bytes()) for path in folder.iterdir())
    assert not {"no_show", "excluded"} & set(tables["participants"]["status"])
    assert len(tables["participants"]) == len(expected_tables()["participants"]) - 2


def test_a_persons_rows_stay_together_under_the_new_code(bundle):
    _, tables = bundle
    code = tables["calibrations"]["participant"][0]
    for name in ("dilemma_trials", "aoi_looks", "platformer_games"):
        before = expected_tables()[name].query("participant == '007'").iloc[:, 1:]
        after = tables[name][tables[name]["participant"] == code].iloc[:, 1:]
        assert (
            after.astype(object).fillna(-1).to_numpy().tolist()
            == before.astype(object).fillna(-1).to_numpy().tolist()
        )


def test_checksums_cover_every_file(bundle):
    folder, _ = bundle
    listed = dict(line.split("  ")[::-1] for line in (folder / "SHA256SUMS").read_text("utf-8").splitlines())
    files = [path for path in folder.iterdir() if path.name not in ("SHA256SUMS", ".playlab-archive")]
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_demographics_are_coarse_and_the_order_is_new(tmp_path):
    people = [(20 + n, "female") for n in range(10)] + [(30 + n, "male") for n in range(4)] + [(71, "other")]
    with open_store(tmp_path / "s.db", create=True) as store:
        for number, (age, gender) in enumerate(people):
            with recording(store, f"P{number}", protocol_with()) as recorder:
                recorder.block = "questionnaire"
                recorder.answers(0, {"age": str(age), "gender": gender})
                recorder.block = "dilemma"
                recorder.comprehension(number, 1, "12", True)
        tables = archived(Study(store), tmp_path / "out")
    for table, columns in (("questionnaire", ["age", "gender"]), ("wide", ["q_age", "q_gender"])):
        shown = Counter(map(tuple, tables[table][columns].fillna("").to_numpy()))
        assert shown == {("20 to 29", "female"): 10, ("", ""): 5}
    assert tables["comprehension"]["participant"].is_monotonic_increasing
    assert not tables["comprehension"]["time_ms"].is_monotonic_increasing


@given(st.lists(st.tuples(*[st.sampled_from(["a", "a", "a", "b", "b", "c", None])] * 3), max_size=80))
def test_nobody_is_left_in_a_small_group_and_nothing_is_made_up(answers):
    people = [dict(zip("xyz", given, strict=True)) for given in answers]
    blank_rare(people, "xyz")
    shown = [tuple(person.values()) for person in people]
    assert all(size >= SMALLEST_GROUP or set(values) == {None} for values, size in Counter(shown).items())
    assert all(size >= min(SMALLEST_GROUP, len(people)) for size in Counter(shown).values())
    assert all(
        now in (was, None)
        for pair in zip(answers, shown, strict=True)
        for was, now in zip(*pair, strict=True)
    )
