from contextlib import ExitStack
from pathlib import Path
from threading import Timer

import pytest

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files import atomic
from experiment_protocols.files.atomic import atomic_write, write_together
from tests.support.open_files import open_as_in_excel


def test_a_stop_half_way_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_file_that_is_open_on_windows_stays_whole_and_is_named(tmp_path):
    path = tmp_path / "report.html"
    path.write_bytes(b"old")
    refusal = pytest.raises(PlaylabError, match=r"report\.html is open .* Close it")
    with open_as_in_excel(path), refusal, atomic_write(path) as draft:
        draft.write_bytes(b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_RETRY_S", 60)
    path = tmp_path / "register.json"
    path.write_bytes(b"old")
    with ExitStack() as scanner, atomic_write(path) as draft:
        draft.write_bytes(b"new")
        scanner.enter_context(open_as_in_excel(path))
        Timer(0.05, scanner.close).start()
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("held", ["page.html", "figures/1.png", "figures/2.png"])
def test_a_page_and_its_figures_are_replaced_together_or_not_at_all(tmp_path, held):
    def files(content, *names):
        return dict.fromkeys((tmp_path / name for name in names), content)

    def found():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    old = files(b"old", "figures/1.png", "figures/2.png", "page.html")
    new = files(b"new", "figures/1.png", "figures/3.png", "page.html")
    write_together(old, [])
    with open_as_in_excel(tmp_path / held), pytest.raises(PlaylabError, match=f"{Path(held).name} is open"):
        write_together(new, list(old))
    assert found() == old
    write_together(new, list(old))
    assert found() == new
