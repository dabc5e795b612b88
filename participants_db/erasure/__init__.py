"""Removing every trace of a person but an anonymous payment and the fact of the erasure.

`rows` deletes from one file, `people` erases from the store, `backups` does so in its copies, and `jobs`
keeps exports and erasures apart.
"""

from participants_db.erasure.backups import erase_from_backups, leftovers
from participants_db.erasure.jobs import postpone_erasure, scratch_folder
from participants_db.erasure.people import erase, finish_erasures
from participants_db.erasure.rows import unfinished_erasures

__all__ = [
    "erase",
    "erase_from_backups",
    "finish_erasures",
    "leftovers",
    "postpone_erasure",
    "scratch_folder",
    "unfinished_erasures",
]
