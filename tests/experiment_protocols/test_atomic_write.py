import pytest

from experiment_protocols.files.atomic import atomic_write


def test_a_stop_half_way_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
