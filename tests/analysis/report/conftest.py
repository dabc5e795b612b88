import pytest

from participants_db.store import open_store
from tests.support.report import Lab


@pytest.fixture
def lab(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        yield Lab(tmp_path, store)
