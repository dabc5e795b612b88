import sys
from pathlib import Path

import pytest

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import atomic_write


def test_a_stop_half_way_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_file_that_is_open_on_windows_stays_whole_and_is_named(tmp_path, monkeypatch):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft))

    path = tmp_path / "report.html"
    path.write_bytes(b"old")
    with path.open("rb"), pytest.raises(PlaylabError, match=r"report\.html is open .* Close it"):
        if sys.platform != "win32":
            monkeypatch.setattr(Path, "replace", refuse)
        with atomic_write(path) as draft:
            draft.write_bytes(b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
