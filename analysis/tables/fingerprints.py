"""Which settings a task was run under. Sessions belong together only where their fingerprints agree."""

import hashlib
import json
import weakref
from collections.abc import Iterable
from typing import Any

from participants_db.sessions import Session

PARTS = ("dilemma", "platformer", "questionnaire")

# Hashing a protocol takes longer than deriving most tables, and a cohort shares one protocol object.
_known: dict[int, dict[tuple[str, int], str | None]] = {}


def task_settings(session: Session, part: str) -> dict[str, Any] | None:
    """What can change the part's results, without any wording; None if the session does not have it."""
    protocol = session.protocol
    if part == "questionnaire":
        return {
            item.id: {"kind": item.kind, "options": list(item.options), "range": [item.least, item.most]}
            for item in protocol.items()
        } or None
    if part not in protocol.tasks:
        return None
    settings = getattr(protocol, part).model_dump(mode="json", exclude={"comprehension", "example"})
    if part == "dilemma":
        settings["per_point"] = f"{protocol.payment.per_point.normalize():f} {protocol.payment.currency}"
    else:
        settings["map"] = list(protocol.platformer.level.rows)
        settings["versions"] = {name: settings["versions"][name] for name in settings["play"]}
    return settings | {"rules_version": session.rules_version}


def fingerprint(session: Session, part: str) -> str | None:
    identity, key = id(session.protocol), (part, session.rules_version)
    if identity not in _known:
        _known[identity] = {}
        weakref.finalize(session.protocol, _known.pop, identity)
    if key not in _known[identity]:
        settings = task_settings(session, part)
        digest = hashlib.blake2b(json.dumps(settings, sort_keys=True).encode(), digest_size=4).hexdigest()
        _known[identity][key] = f"{part[0]}-{digest}" if settings else None
    return _known[identity][key]


def settings_in_use(sessions: Iterable[Session]) -> dict[str, dict[str, Any]]:
    """For each part, the settings behind each fingerprint."""
    examples: dict[str, dict[str, Session]] = {part: {} for part in PARTS}
    for session in sessions:
        for part in PARTS:
            if name := fingerprint(session, part):
                examples[part].setdefault(name, session)
    return {
        part: {name: task_settings(session, part) for name, session in found.items()}
        for part, found in examples.items()
    }
