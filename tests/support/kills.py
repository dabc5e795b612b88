"""Work on a store in a process of its own, killed part of the way through."""

import multiprocessing
import os
import random
import shutil
import sys
import time

from participants_db import migrations
from participants_db.erasure import erase
from participants_db.merging.merge import merge
from participants_db.merging.restore import restore
from participants_db.sessions import find_session
from participants_db.storage.backup import back_up
from participants_db.store import open_store, open_untouched

KILLS = int(os.environ.get("PLAYLAB_KILLS", "6"))

_context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
if sys.platform != "win32":
    _context.set_forkserver_preload(
        ["participants_db.merging.restore", "alembic.command", "alembic.config", "pytest"]
    )


def killed_copies(original, work, *arguments):
    """Yields copies of the folder in which `work(copy, *arguments)` was killed at a seeded moment."""
    copy, chance = original.with_name("killed"), random.Random(work.__name__)

    def attempt(seconds):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(original, copy)
        listener, teller = _context.Pipe(duplex=False)
        process = _context.Process(target=_announce_and_work, args=(teller, work, copy, *arguments))
        process.start()
        teller.close()
        listener.recv()
        began = time.perf_counter()
        completed = listener.poll(seconds) and listener.recv()
        took = time.perf_counter() - began
        process.kill()
        process.join()
        return took if completed else None

    whole, kills = attempt(120), 0
    while kills < KILLS:
        if took := attempt(chance.random() * whole):
            whole = took  # too late to count
        else:
            kills += 1
            yield copy


def _announce_and_work(teller, work, *arguments):
    teller.send("begun")
    work(*arguments)
    teller.send("done")


def merging(folder):
    with open_untouched(folder / "other.db") as source, open_store(folder / "lab.db", create=True) as target:
        merge(target, source)


def erasing(folder, code):
    with open_store(folder / "lab.db", write=True) as store:
        erase(store, find_session(store, code))


def backing_up(folder):
    with open_store(folder / "lab.db") as store:
        back_up(store)


def restoring(folder):
    restore(folder / "lab.db")


def migrating(folder, later):
    migrations.FOLDER = later
    with open_store(folder / "lab.db", write=True):
        pass
