"""How far the numbered codes had counted, so that an erased person's code is never given to another."""

import re

from sqlalchemy import Connection

from participants_db.preferences import read_preference, write_preference

_NAME = "highest_erased_numbers"
_NUMBERED = re.compile(r"((?:p|pilot)(?:\d{1,2}-)?)(\d{3})")  # a lab's own codes may identify someone


def highest_erased_number(connection: Connection, prefix_key: str) -> int:
    return (read_preference(connection, _NAME) or {}).get(prefix_key, 0)


def retire(connection: Connection, code_key: str) -> None:
    if numbered := _NUMBERED.fullmatch(code_key):
        highest = read_preference(connection, _NAME) or {}
        highest[numbered[1]] = max(int(numbered[2]), highest.get(numbered[1], 0))
        write_preference(connection, _NAME, highest)
