import itertools
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from analysis.export.folder import UNFINISHED, Destination
from experiment_protocols.errors import PlaylabError
from tests.support.open_files import open_as_in_excel

OLD = {"participants.csv": "old", "a.csv": "old", "sub-1/beh/x.tsv": "old"}
NEW = {"participants.csv": "new", "a.csv": "new", "b.csv": "new"}


def write(folder, files, overwrite=False, format="csv", exclusive=False):
    with Destination(folder, format, overwrite, exclusive).draft() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text, "utf-8")


def visible(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_text("utf-8")
        for name, path in files.items()
        if not name.startswith((".", UNFINISHED))
    }


def test_nothing_is_replaced_unasked(tmp_path):
    (tmp_path / "b.csv").write_text("mine", "utf-8")
    write(tmp_path, OLD)
    for format in ("csv", "other"):
        with pytest.raises(PlaylabError, match="--overwrite"):
            write(tmp_path, {"b.csv": "new"}, format=format)
    assert visible(tmp_path) == OLD | {"b.csv": "mine"}
    assert not (tmp_path / UNFINISHED).exists()


def test_overwriting_removes_the_old_export_and_nothing_else(tmp_path):
    write(tmp_path, OLD)
    write(tmp_path, {"a.sav": "other format"}, format="sav")
    (tmp_path / "notes.txt").write_text("mine", "utf-8")
    write(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == NEW | {"notes.txt": "mine", "a.sav": "other format"}
    assert not (tmp_path / "sub-1").exists()


def test_a_changed_manifest_removes_nothing_outside(tmp_path):
    write(tmp_path / "out", OLD)
    (tmp_path / "thesis.txt").write_text("mine", "utf-8")
    (tmp_path / "out" / ".playlab-csv").write_text("../thesis.txt\n", "utf-8")
    write(tmp_path / "out", NEW, overwrite=True)
    assert (tmp_path / "thesis.txt").exists()


def test_a_public_bundle_never_shares_a_folder_with_private_files(tmp_path):
    write(tmp_path / "private", OLD)
    with pytest.raises(PlaylabError, match="folder of its own"):
        write(tmp_path / "private", NEW, overwrite=True, format="archive", exclusive=True)
    write(tmp_path / "public", OLD, format="archive", exclusive=True)
    with pytest.raises(PlaylabError, match="holds a public archive"):
        write(tmp_path / "public", {"private.xlsx": "new"}, overwrite=True, format="xlsx")
    write(tmp_path / "public", NEW, overwrite=True, format="archive", exclusive=True)
    assert (visible(tmp_path / "private"), visible(tmp_path / "public")) == (OLD, NEW)


def test_two_exports_cannot_share_a_folder_at_once(tmp_path):
    with Destination(tmp_path, "sav", False, False).draft() as draft:
        (draft / "a.sav").write_text("first", "utf-8")
        with pytest.raises(PlaylabError, match="Another export"):
            write(tmp_path, NEW)
    assert visible(tmp_path) == {"a.sav": "first"}


def test_a_stop_at_any_step_leaves_a_whole_export_or_a_marked_one(tmp_path, monkeypatch):
    """The folder is copied before each change to it, which is what a kill at that moment would leave."""
    write(tmp_path / "out", OLD)
    numbers, left = itertools.count(), []

    def copying_first(step):
        def copy_then_step(*args, **options):
            left.append(shutil.copytree(tmp_path / "out", tmp_path / str(next(numbers))))
            return step(*args, **options)

        return copy_then_step

    with monkeypatch.context() as patch:
        for name in ("unlink", "replace", "write_text", "touch"):
            patch.setattr(Path, name, copying_first(getattr(Path, name)))
        write(tmp_path / "out", NEW, overwrite=True)
    assert len(left) > 10
    for folder in left:
        files = visible(folder)
        assert len(set(files.values())) <= 1
        assert files in (OLD, NEW) or ((folder / UNFINISHED).exists() and "participants.csv" not in files)
        write(folder, NEW, overwrite=True)
        assert visible(folder) == NEW
        assert not (folder / UNFINISHED).exists()


@pytest.mark.parametrize("name", OLD)
def test_a_file_that_is_opened_during_the_export_keeps_the_old_one_whole(tmp_path, name):
    write(tmp_path, OLD)
    refusal = pytest.raises(PlaylabError, match=f"{Path(name).name} is open in another program")
    with ExitStack() as excel, refusal, Destination(tmp_path, "csv", True, False).draft() as draft:
        (draft / "participants.csv").write_text("new", "utf-8")
        excel.enter_context(open_as_in_excel(tmp_path / name))
    assert visible(tmp_path) == OLD
    assert not (tmp_path / UNFINISHED).exists()
    write(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == NEW


def test_a_file_that_is_open_is_named_before_the_work_begins(tmp_path):
    write(tmp_path, OLD)
    refusal = pytest.raises(PlaylabError, match=r"a\.csv is open")
    with open_as_in_excel(tmp_path / "a.csv"), refusal, Destination(tmp_path, "csv", True, False).draft():
        pytest.fail("the export began")
    assert visible(tmp_path) == OLD


def test_a_new_file_that_cannot_be_placed_brings_the_old_export_back(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "b.csv").mkdir()
    with pytest.raises(OSError):
        write(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == OLD
    assert not (tmp_path / UNFINISHED).exists()
