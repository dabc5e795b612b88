"""Everything that is checked about a protocol before a participant meets it."""

import math
from collections.abc import Iterator
from pathlib import Path

from app.screens.painting import built_in_font
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.fingerprints import all_wording
from experiment_protocols.protocol.loading import load_design, protocol_file
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.task import Problem
from experiment_protocols.protocol.text_checks import giveaway_words
from experiment_protocols.protocol.wording import shipped_language
from participants_db.enrolment.slots import replace_protocol
from participants_db.records import read_record
from participants_db.sessions import Session, find_session
from participants_db.store import Store

_MOST_LETTERS_SHOWN = 8


def ready_design(name_or_path: str | Path, strict: bool = False) -> Design:
    """Loads the protocol, and runs its tasks' own checks. A flaw is an error only if `strict`."""
    design = load_design(name_or_path)
    findings = dict.fromkeys(finding for protocol in design.conditions for finding in _findings(protocol))
    if errors := [text for level, text in findings if strict or level == "mistake"]:
        raise PlaylabError("\n".join(f"{protocol_file(name_or_path).name}: {text}" for text in errors))
    return Design(design.conditions, (*design.notes, *(finding.text for finding in findings)))


def protocol_option(name_or_path: str | Path) -> dict[str, str]:
    """For a session's options: where `with_current_protocol` finds its protocol again."""
    return {"protocol_file": str(protocol_file(name_or_path))}


def with_current_protocol(store: Store, session: Session) -> tuple[Session, str | None]:
    """Someone who has begun no task gets their protocol file as it is now. Also returns a note on that."""
    file = session.options.get("protocol_file")
    if not file or any(event.block for event in read_record(store, session, keys=False).events):
        return session, None
    if not Path(file).is_file():
        return (
            session,
            f"{file} is no longer there, so {session.code} gets the protocol as it was at enrolment.",
        )
    design = ready_design(file)
    if design.counter_name == session.design and session.protocol.model_dump() in [
        p.model_dump() for p in design.conditions
    ]:
        return session, None
    replace_protocol(store, session, design)
    note = f"{Path(file).name} has changed since {session.code} was enrolled. They get it as it is now."
    return find_session(store, session.code), note


def describe(design: Design) -> Iterator[str]:
    """A line for each block, then the cells, the duration and the pay."""
    conditions = design.conditions
    for factor, levels in conditions[0].factors.items():
        yield f"Factor {factor}: {', '.join(levels)}"
    described: dict[str, list[Protocol]] = {}
    for protocol in conditions:
        for block in protocol.assign():
            described.setdefault(f"{block.title}: {block.rules.describe(block)}", []).append(protocol)
    for line, found in described.items():
        shared = [
            item for item in found[0].condition.items() if all(item in p.condition.items() for p in found)
        ]
        yield line + (f" (where {', '.join(map(' is '.join, shared))})" if shared else "")
    if design.in_groups:
        by_group = "; each group gets one condition" * (len(conditions) > 1)
        yield f"Groups: an even number of {design.fewest_seats} or more people in a room{by_group}"
    elif (cells := design.cell_count) > 1:
        crossing = f" in {len(conditions)} conditions" if len(conditions) > 1 else ""
        complete = len(conditions) * math.lcm(*(len(protocol.cells) for protocol in conditions))
        yield f"Cells: {cells}{crossing}, complete after every {complete} participants"
    minutes = sorted({protocol.minutes for protocol in conditions})
    yield f"Duration: about {' to '.join(dict.fromkeys(map(str, (minutes[0], minutes[-1]))))} minutes"
    sums = sorted(
        (p.payment.amount(due := p.payment.due(points)), p.payment.written(due))
        for p in conditions
        for points in p.points_range
    )
    yield f"Payment: {' to '.join(dict.fromkeys((sums[0][1], sums[-1][1])))}"
    if words := sorted({word for protocol in conditions for word in giveaway_words(protocol)}):
        yield f"Note: participants will read {', '.join(map(repr, words))}, which may tip them off"
    yield from (f"Note: {note}" for note in design.notes)


def _findings(protocol: Protocol) -> Iterator[Problem]:
    for block in protocol.assign():
        place = block.task if block.name == block.task else f"blocks.{block.name}"
        yield from (Problem(level, f"{place}.{text}") for level, text in block.rules.check(block))
    yield from _font_findings(protocol)


def _font_findings(protocol: Protocol) -> Iterator[Problem]:
    """Letters that the font lacks would show as boxes."""
    texts = [text for text in all_wording(protocol).values() if protocol.font or not shipped_language(text)]
    letters = {letter for text in texts for letter in text if not letter.isspace() and letter.isprintable()}
    if not protocol.font and all(letter.isascii() for letter in letters):
        return
    from fontTools.ttLib import TTFont, TTLibError  # slow to import

    try:
        with TTFont(protocol.font or built_in_font(), lazy=True, fontNumber=0) as font:
            lacking = sorted(letter for letter in letters if ord(letter) not in (font.getBestCmap() or {}))
    except TTLibError:
        yield Problem("mistake", f"font: {protocol.font} is not a font. Name a .ttf or .otf file.")
        return
    if lacking:
        shown = " ".join(lacking[:_MOST_LETTERS_SHOWN])
        yield Problem("flaw", f'font: the font lacks {shown}. Name one that has them, as font = "FILE.ttf".')
