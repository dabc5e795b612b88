"""Keeping erasures apart from exports, reports and videos, which would write the person out again."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import Timeout

from experiment_protocols.errors import PlaylabError
from participants_db.storage.files import lock_folder
from participants_db.store import Store


def scratch_folder(store: Store) -> Path:
    """The place for temporary files that hold people's data, since an erasure empties it."""
    return Path(f"{store.path}-scratch")


@contextmanager
def postpone_erasure(store: Store, job: str) -> Iterator[None]:
    """Hold this from before a job lists its sessions until it has written its last file.

    It waits for an erasure that is under way, and later ones are refused, in any process, with the words
    "`job` is under way". So name the job as in "An export", with no code. Any number of jobs may hold it.
    """
    lock = store.lock(f"job-{secrets.token_hex(8)}-{quote(job)}")
    with ExitStack() as held:
        with suppress(OSError), store.lock("erasure"):  # nobody can erase on a read-only disk
            held.callback(_remove, Path(lock.lock_file))
            held.enter_context(lock)
        yield


@contextmanager
def erasure_lock(store: Store) -> Iterator[None]:
    """Refuses while a job holds `postpone_erasure`, and makes new jobs wait."""
    with store.lock("erasure"):
        for file in lock_folder(store.path).glob("job-*"):
            try:
                with store.lock(file.name).acquire(blocking=False):
                    pass
            except Timeout:
                job = unquote(file.name.split("-", 2)[2])
                raise PlaylabError(
                    f"{job} is under way, and would keep the person's data, so nobody was erased. "
                    "Let it finish or cancel it, and try again."
                ) from None
            _remove(file)  # its holder was killed
        yield


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
