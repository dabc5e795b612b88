"""The codes, receipts and erasures of a station, in a small file among its backups.

The file outlives the store. So a restore can name what is gone, nobody who was erased comes back, and no code
is handed out twice.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from experiment_protocols.files.atomic import FileInUse, atomic_write
from participants_db.storage.files import backup_folder
from participants_db.storage.transactions import Store


class Register(NamedTuple):
    codes: dict[str, str]  # by the session's uid
    receipts: dict[str, dict[str, str]]  # by the session's uid: each receipt's amount, as "20.06 EUR"
    erased: dict[str, str]  # the day, by the session's uid
    retired: dict[str, list[int]]  # the numbers of erased codes, by their prefix


def read_register(path: Path) -> Register:
    """Empty if the file is missing or unreadable, since no session should fail for that."""
    try:
        return Register(**json.loads(_file(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return Register({}, {}, {}, {})


def register_codes(store: Store, codes: Mapping[str, str]) -> None:
    """`codes` is by the session's uid."""
    with suppress(OSError, FileInUse), _editing(store) as register:
        register.codes.update(codes)


def register_payment(store: Store, uid: str, code: str, receipt: str, amount: str) -> None:
    with suppress(OSError, FileInUse), _editing(store) as register:
        register.codes[uid] = code
        register.receipts.setdefault(uid, {})[receipt] = amount


def register_erasures(store: Store, erased: Mapping[str, str], retired: Mapping[str, list[int]]) -> None:
    """The codes go. Their receipts stay without them, as in the ledger."""
    with _editing(store) as register:
        for uid in erased:
            register.codes.pop(uid, None)
        register.erased.update(erased)
        for prefix, numbers in retired.items():
            register.retired[prefix] = sorted({*register.retired.get(prefix, []), *numbers})


@contextmanager
def _editing(store: Store) -> Iterator[Register]:
    with store.lock("register"):
        yield (register := read_register(store.path))
        backup_folder(store.path).mkdir(exist_ok=True)
        with atomic_write(_file(store.path)) as draft:
            draft.write_text(json.dumps(register._asdict(), ensure_ascii=False), encoding="utf-8")


def _file(path: Path) -> Path:
    return backup_folder(path) / "register.json"
