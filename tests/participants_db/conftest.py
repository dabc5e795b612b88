import pytest

from participants_db.store import open_store


@pytest.fixture
def one(tmp_path):
    with open_store(tmp_path / "стая 1" / "lab.db", create=True) as store:
        yield store


@pytest.fixture
def two(tmp_path):
    with open_store(tmp_path / "room 2" / "lab.db", create=True) as store:
        yield store
