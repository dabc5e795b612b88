"""Protocols for tests, and rounds recorded without a window."""

import json
import tempfile
from pathlib import Path

from experiment_protocols.protocol.layers import read_layer
from experiment_protocols.protocol.loading import load_design
from experiment_protocols.studies import built_in_file


def toml_value(value):
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(
                f"{json.dumps(key)} = {toml_value(each)}" for key, each in value.items() if each is not None
            )
            + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=float)


def protocol_file(folder, base="quick", **changes):
    """A built-in protocol with changes. A table's keys are laid over those that it has."""
    keys = {"name": base} | read_layer(built_in_file(base)) if base else {}
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(keys.get(key), dict)
        keys[key] = keys[key] | value if both_tables else value
    path = Path(folder) / f"{keys.get('name', 'study')}.toml"
    path.write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items()), "utf-8")
    return path


def design_with(base="quick", **changes):
    with tempfile.TemporaryDirectory() as folder:
        return load_design(protocol_file(folder, base, **changes))


def protocol_with(base="quick", **changes):
    return design_with(base, **changes).conditions[0]


def block_with(task="dilemma", cell=0, seed=0, base="dilemma", **settings):
    [block] = protocol_with(base, tasks=[task], questionnaire=[], **{task: settings}).assign(cell, seed)
    return block


def record_round(recorder, match, label, onset_ms, end_ms, looks=(), **evidence):
    planned, played = match.planned, match.play(label)
    return recorder.trial(
        onset_ms,
        end_ms,
        played._asdict() | evidence,
        timed_out=label is None,
        training=planned.training,
        layout=planned.layout,
        paid_points=played.points * planned.paid,
        looks=looks,
    )


def among_people(matching="random", **dilemma):
    """The changes that make a protocol one short dilemma between people."""
    settings = {"games": [[50, 32, 25, 12]], "training_games": 0, "order": "listed", "comprehension": []}
    opponent = {"strategy": "human", "matching": matching} | dilemma.pop("opponent", {})
    return {"tasks": ["dilemma"], "questionnaire": [], "dilemma": settings | dilemma | {"opponent": opponent}}
