import os
import sys

import pytest

from analysis.compute.parallel import Pool, open_pool
from experiment_protocols.seeds import derive


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows limits a pool to 61 processes")
def test_a_real_pool_opens_on_128_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    with open_pool() as pool:
        assert pool.map(derive, [0, 1], 7, "Testing") == Pool().map(derive, [0, 1], 7, "Testing")
