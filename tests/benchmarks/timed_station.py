"""`playlab`, noting in DB.times when each round was chosen, its result came in, and that was on disk.

The times are `time.perf_counter`'s, which all processes share. A scripted seat takes a person's time.
"""

import random
import sys
import time
from pathlib import Path

from app.cli.main import main
from app.room import bot
from app.room.connection import Connection
from app.session.block_run import BlockRun
from participants_db.recording.writer import Writer

LOG = sys.argv[-1] + ".times"
_get_response, _take, _commit = BlockRun.get_response, Connection._take, Writer._commit
notes = []


def note(what):
    notes.append(f"{what} {1000 * time.perf_counter()}\n")


def get_response(run, *args, **options):
    if "--bot" in sys.argv:
        time.sleep(random.uniform(0, 2))
    response = _get_response(run, *args, **options)
    note("chosen")
    return response


async def take(connection, text):
    before = connection.reply()
    await _take(connection, text)
    if connection.reply() and not before:
        note("received")


def commit(writer):
    writes = [write for entry in list(writer._queue) if isinstance(entry, list) for write in entry]
    _commit(writer)
    if any(write.statement.table.name == "trials" for write in writes):
        note("saved")


if __name__ == "__main__":
    BlockRun.get_response, Connection._take, Writer._commit, bot.STEP_S = get_response, take, commit, 0.2
    try:
        sys.exit(main())
    finally:
        Path(LOG).write_text("".join(notes))
