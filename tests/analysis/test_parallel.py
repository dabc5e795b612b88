import operator
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from analysis.compute import parallel
from analysis.compute.parallel import Pool, open_pool
from experiment_protocols.errors import PlaylabError
from experiment_protocols.seeds import derive
from tests.support.cluster import loopback_cluster

JOBS = list(range(12))
EXPECTED = Pool().map(derive, JOBS, 7, "Testing")


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(parallel, "CLUSTER_TIMEOUT_S", 0.5)


def test_each_job_has_its_own_seed():
    seeds = [seed for run in (1, 2) for seed in Pool().map(lambda _, seed: seed, JOBS, run, "Testing")]
    assert len(set(seeds)) == 2 * len(JOBS)


@pytest.mark.parametrize("place", [{"cores": 1}, {"cores": 2}, {"cores": 3, "threads": True}])
def test_local_results_do_not_depend_on_the_workers(place):
    with open_pool(**place) as pool:
        assert pool.map(derive, JOBS, 7, "Testing") == EXPECTED


def test_more_cores_than_windows_allows_in_a_pool(monkeypatch):
    def windows_pool(workers, context):
        assert workers <= 61
        return ThreadPoolExecutor(workers)

    monkeypatch.setattr(parallel.os, "cpu_count", lambda: 128)
    monkeypatch.setattr(parallel, "ProcessPoolExecutor", windows_pool)
    with open_pool() as pool:
        assert pool.map(derive, JOBS, 7, "Testing") == EXPECTED


def test_a_cluster_gives_the_same_results_and_listens_on_loopback_only():
    with loopback_cluster(processes=False) as cluster, open_pool(scheduler=cluster.scheduler_address) as pool:
        assert pool.map(derive, JOBS, 7, "Testing") == EXPECTED
        with pytest.raises(TypeError):
            pool.map(operator.add, ["text"], 7, "Testing")
        listening = [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_a_cluster_without_workers_is_refused(short_timeout):
    with (
        loopback_cluster(workers=0) as cluster,
        pytest.raises(PlaylabError, match="no workers"),
        open_pool(scheduler=cluster.scheduler_address),
    ):
        pass


def test_losing_the_cluster_ends_the_wait(short_timeout):
    with loopback_cluster(workers=1, processes=False) as cluster:
        closer = threading.Timer(0.3, cluster.close)
        with pytest.raises(PlaylabError), open_pool(scheduler=cluster.scheduler_address) as pool:
            closer.start()
            pool.map(lambda *_: time.sleep(0.2), range(100), 1, "Testing")
        closer.join()


def test_a_silent_port_is_a_clear_error(short_timeout):
    pytest.importorskip("distributed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(PlaylabError, match="No Dask scheduler answers"), open_pool(scheduler=address):
            pass


@pytest.mark.parametrize("address", ["", "8786", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:8787"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(PlaylabError, match="not a valid address"), open_pool(scheduler=address):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "find_spec", lambda _: None)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(PlaylabError, match="extra `cluster`"), open_pool(scheduler=address):
            pass
