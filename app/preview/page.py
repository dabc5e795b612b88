"""The preview as one HTML page, which needs no other file."""

import base64
from collections import Counter
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from app.preview.dry_run import Shown, dry_run
from app.screens.calibration import dot_scene
from app.screens.painting import paint, using_font
from app.screens.prose import message_scene, paused_scene
from app.screens.scene import Label, Scene, Size
from app.session.screen_names import screen_title
from app.start.protocols import describe
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.resolved import Protocol
from participants_db.sessions import Session

USUAL_SIZE = 1366, 768
_ALL_TRIALS_UP_TO = 8
_TEMPLATE = Path(__file__).with_name("page.html")


class Slide(NamedTuple):
    title: str
    png: str  # in Base64
    words: str  # for whoever cannot see the picture, or searches the page


def preview_html(design: Design, station: Station | None = None, size: Size = USUAL_SIZE) -> str:
    @cache
    def png(scene: Scene, font: str) -> str:
        file = BytesIO()
        paint(scene, size).quantize(64, method=2).save(file, "png", compress_level=3)
        return base64.b64encode(file.getvalue()).decode()

    conditions: dict[str, dict[str, list[Slide]]] = {}
    for protocol in design.conditions:
        parts = conditions[protocol.condition_name] = {}
        with using_font(protocol.font):
            for part, name, scene in _screens(_example_session(protocol, station or Station()), size):
                words = " ".join(shape.text for shape in scene if isinstance(shape, Label))
                parts.setdefault(part, []).append(
                    Slide(screen_title(name), png(tuple(scene), protocol.font), words)
                )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        _TEMPLATE.read_text("utf-8")
    )
    study = design.conditions[0].study
    return template.render(
        name=design.name, study=study, summary=describe(design), conditions=conditions, size=size
    )


def _example_session(protocol: Protocol, station: Station) -> Session:
    return Session(
        0,
        "",
        "PREVIEW",
        "pilot",
        "running",
        "",
        protocol,
        1,
        "",
        0,
        0,
        station,
        {},
        None,
        None,
        None,
        None,
        None,
    )


def _screens(session: Session, size: Size) -> Iterator[tuple[str, str, Scene]]:
    """Each with the part of the session that it belongs to, and its name."""
    blocks, part = {block.name: block for block in session.blocks}, "Before the tasks"
    times: Counter[tuple[str | None, str]] = Counter()
    seen: set[tuple[str | None, Scene]] = set()
    for shown in dry_run(session, size):
        if shown.block:
            part = blocks[shown.block].title
        elif part != "Before the tasks":
            part = "After the tasks"
        key, times[shown.block, shown.name] = (
            (shown.block, tuple(shown.scene)),
            times[shown.block, shown.name] + 1,
        )
        few = shown.block and blocks[shown.block].rules.trial_count(blocks[shown.block]) <= _ALL_TRIALS_UP_TO
        if key not in seen and not _repeats(shown, times[shown.block, shown.name], bool(few)):
            seen.add(key)
            yield part, shown.name, shown.scene
    yield from (("Only when needed", name, scene) for name, scene in _occasional(session, size))


def _repeats(shown: Shown, time: int, few_trials: bool) -> bool:
    """Once the trials have begun, a screen that comes in each is shown for the first few only."""
    if not shown.trials_done or (few_trials and shown.name == "trial"):
        return False
    return time > (3 if shown.name == "trial" else 2 if shown.name in ("feedback", "confirmation") else 1)


def _occasional(session: Session, size: Size) -> Iterator[tuple[str, Scene]]:
    text = session.protocol.text
    yield "declined", message_scene(size, text("declined"))
    if any(block.settings.eye_tracking for block in session.blocks):
        yield "calibration", message_scene(size, text("calibration"))
        yield "gaze_target", dot_scene((size[0] / 2, size[1] / 2), session.station.geometry(size, size))
        yield "drift_check", message_scene(size, text("drift_check"))
    for advice in ("call_experimenter", "click_to_go_on"):
        yield "paused", paused_scene(size, text, advice, None)
    yield "stop_question", message_scene(size, text("stop_question"))
