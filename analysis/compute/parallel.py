"""Seeded jobs on this machine's cores or on a Dask cluster, with the same results either way."""

import multiprocessing
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

from analysis.compute.progress import progress
from experiment_protocols.errors import PlaylabError, missing_extra
from experiment_protocols.seeds import derive

Job = TypeVar("Job")
Result = TypeVar("Result")

CLUSTER_TIMEOUT_S = 3
MAX_PROCESSES = 61  # Python refuses a larger pool on Windows


@dataclass(frozen=True)
class Pool:
    """Make one with `open_pool`. `Pool()` does each job in turn, in the caller's thread."""

    executor: Executor | None = None
    check_alive: Callable[[], None] = lambda: None

    def map(
        self, work: Callable[[Job, int], Result], jobs: Sequence[Job], seed: int, label: str
    ) -> list[Result]:
        """`work(job, job_seed)` for each job, in order. A job's seed depends on its place, not its worker.

        `work` must be a module's function, or a partial of one, and use no other source of randomness.
        """
        seeded = [(job, derive(seed, "job", place)) for place, job in enumerate(jobs)]
        if self.executor is None:
            return [work(*arguments) for arguments in progress(seeded, label)]
        futures = [self.executor.submit(work, *arguments) for arguments in seeded]
        try:
            return [self._result(future) for future in progress(futures, label)]
        finally:
            for future in futures:
                future.cancel()

    def _result(self, future: Future[Result]) -> Result:
        while not wait([future], timeout=1).done:
            self.check_alive()
        return future.result()


@contextmanager
def open_pool(
    cores: int | None = None, scheduler: str | None = None, threads: bool = False
) -> Iterator[Pool]:
    """All cores unless told otherwise. `threads` start at once, and suit work that releases the GIL."""
    cores = cores or os.cpu_count() or 1
    if scheduler is not None:
        with _cluster(scheduler.strip()) as pool:
            yield pool
    elif cores == 1:
        yield Pool()
    elif threads:
        with ThreadPoolExecutor(cores) as executor:
            yield Pool(executor)
    else:
        try:
            # A fork would copy the locks of threads that JAX and numba have started.
            with ProcessPoolExecutor(
                min(cores, MAX_PROCESSES), multiprocessing.get_context("spawn")
            ) as processes:
                yield Pool(processes)
        except BrokenExecutor:
            raise PlaylabError("A worker process died, perhaps short of memory. Lower --cores.") from None


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    parts = re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})/?", address)
    if not parts or not 0 < int(parts["port"]) < 2**16:
        raise PlaylabError(f"{address[:80]!r} is not a valid address. Write it as tcp://HOST:8786.")
    if find_spec("distributed") is None:
        raise missing_extra("A cluster", "cluster")
    import distributed

    try:
        client = distributed.Client(address.rstrip("/"), timeout=CLUSTER_TIMEOUT_S, set_as_default=False)
    except (OSError, RuntimeError):
        raise PlaylabError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or check the address."
        ) from None

    def check_alive() -> None:
        if client.status != "running":
            raise PlaylabError(f"The scheduler at {address} has stopped. Start it, and run this again.")
        try:
            client.wait_for_workers(1, timeout=CLUSTER_TIMEOUT_S)
        except OSError:
            raise PlaylabError(f"{address} has no workers. Start some: `dask worker {address}`.") from None

    with client:
        check_alive()
        # Sent by value, so that it runs even where Playlab is missing.
        ready = client.run(lambda: find_spec("experiment_protocols") is not None)
        if lacking := [worker for worker, found in ready.items() if not found]:
            raise PlaylabError(f"The worker {lacking[0]} lacks Playlab. Install it on every worker.")
        try:
            yield Pool(client.get_executor(pure=False), check_alive)
        except (distributed.KilledWorker, distributed.CancelledError):
            raise PlaylabError(
                f"The cluster at {address} lost a job. See its log, and run this again."
            ) from None
