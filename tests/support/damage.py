"""What disks and crashes do to a store's files."""

import sqlite3
from contextlib import closing, contextmanager

PAGE = 4096


def zero_pages(path, *pages):
    """Each is a number from 1, or the name of the table or index whose first page it is."""
    with closing(sqlite3.connect(path)) as connection:
        roots = dict(connection.execute("SELECT name, rootpage FROM sqlite_master"))
    with path.open("r+b") as file:
        for page in pages:
            file.seek((roots.get(page, page) - 1) * PAGE)
            file.write(bytes(PAGE))


def pages_holding(path, text):
    whole = path.read_bytes()
    return [start // PAGE + 1 for start in range(0, len(whole), PAGE) if text in whole[start : start + PAGE]]


@contextmanager
def commits_held_in_the_log(path):
    """Another program reads the store throughout, which keeps every checkpoint back."""
    with closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sessions;")
        yield
