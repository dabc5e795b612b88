"""Rounds between people: who the partner was, both sides' agreement, and their gaze on one clock."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from analysis.tables.definition import (
    BLOCK,
    PARTICIPANT,
    Coded,
    Column,
    Scope,
    TableDefinition,
    Values,
    as_parts,
)
from analysis.tables.gaze import SOURCE, recording_tables
from analysis.tables.session_data import BlockData, SessionData
from participants_db.records import BlockRecord, Trial

if TYPE_CHECKING:
    from analysis.task import TaskAnalysis

PARTNER = Column(
    "partner",
    "text",
    "The code of the person who was played; empty against a program, or if they are erased or left out",
)
GROUP = Column(
    "group", "text", "One name for all who played in a room together; empty in a study without groups"
)
SUBSTITUTE = Column("substitute", "flag", "A program played in the seat of a person who was not there")
CLOCK_OFFSET = Column(
    "clock_offset_ms",
    "number",
    "Add this to the session's times in this round to get the group's clock, which partners share",
    "ms",
)
CLOCK_ERROR = Column(
    "clock_error_ms",
    "number",
    "The most by which that offset can be wrong at the response, as measured",
    "ms",
)


def codes_by_uid(scope: Scope) -> dict[str, str]:
    return {session.uid: session.code for session in scope.sessions}


def pair_values(data: BlockData, codes: Mapping[str, str]) -> Values:
    """A list for each of the columns above."""
    trials, group = data.record.trials, data.session.group
    stored = {exchange.round: exchange for exchange in data.record.exchanges}
    rounds = [stored.get(place) for place in range(len(trials))]
    return {
        "partner": [codes.get(each.partner or "") if each else None for each in rounds],
        "group": [group.name if group else None] * len(trials),
        "substitute": [bool(trial.data.get("substitute")) for trial in trials],
        "clock_offset_ms": np.array([each and each.clock_offset_ms for each in rounds], float).round(3),
        "clock_error_ms": np.array([each and each.clock_error_ms for each in rounds], float).round(3),
    }


def pair_fixations(scope: Scope, analysis: "TaskAnalysis") -> TableDefinition:
    fixations = next(table for table in recording_tables(scope, [analysis]) if table.name == "fixations")
    codes, aoi = codes_by_uid(scope), next(column for column in fixations.columns if column.name == "aoi")

    def rows(data: SessionData) -> list[Values]:
        found = ((data.block(part["block"]), part) for part in as_parts(fixations.derive(data)))
        return [
            _on_the_groups_clock(block, part, codes)
            for block, part in found
            if block.block.task == analysis.name and block.block.pair_play and block.record.trials
        ]

    columns = (
        *(PARTICIPANT, PARTNER, GROUP, BLOCK),
        Column("trial", "integer", "The round, as in dilemma_trials. Partners have the same number"),
        Column(
            "choosing", "flag", "It counts in the round's AOI measures; otherwise it came after the response"
        ),
        Column("onset_ms", "number", "The time of its first sample, on the group's clock", "ms"),
        Column("offset_ms", "number", "The time of its last sample, on the group's clock", "ms"),
        Column("clock_error_ms", "number", "As in dilemma_trials. Two partners' errors add up", "ms"),
        *(aoi, SOURCE),
    )
    meaning = "One row a fixation in a round between people, up to the next round, on a clock that they share"
    return TableDefinition("pair_fixations", meaning, columns, rows)


def _on_the_groups_clock(data: BlockData, fixations: Values, codes: Mapping[str, str]) -> Values:
    """A resume sets the session's clock anew, so a round's offset holds only until then."""
    pairs, trials, onsets = pair_values(data, codes), data.trials, fixations["onset_ms"]
    choosing = ~np.isnan(fixations["trial"])
    place = np.where(
        choosing,
        np.searchsorted(trials["trial"], fixations["trial"]),
        np.searchsorted(trials["onset_ms"], onsets, "right") - 1,
    )
    resumes = [event.time_ms for event in data.session_data.record.named("sitting")]
    same_sitting = np.searchsorted(resumes, onsets) == np.searchsorted(resumes, trials["end_ms"][place])
    kept = np.flatnonzero((place >= 0) & same_sitting)
    place = place[kept]
    return {
        **{name: [pairs[name][each] for each in place] for name in ("partner", "group")},
        **{
            name: fixations[name][kept] + pairs["clock_offset_ms"][place]
            for name in ("onset_ms", "offset_ms")
        },
        **{name: fixations[name] for name in ("block", "source")},
        "trial": trials["trial"][place],
        "choosing": choosing[kept],
        "clock_error_ms": pairs["clock_error_ms"][place],
        "aoi": Coded(fixations["aoi"].codes[kept], fixations["aoi"].names),
    }


def disagreements(record: BlockRecord, others: Mapping[str, BlockRecord]) -> Iterator[str]:
    """Where a round differs from the host's copy, or from the partner's. `others` is by uid."""
    stored = {exchange.round: exchange for exchange in record.exchanges}
    made = {event.data["trial"]: event.data["response"]["value"] for event in record.named("move")}
    for place, trial in enumerate(record.trials):
        name, data = f"{record.block.name} trial {trial.trial}", trial.data
        if made.get(trial.trial, data.get("label")) != data.get("label"):
            yield f"{name}: its row is not the one that was saved before the other's move came"
        if not stored:
            continue
        if not (exchange := stored.get(place)):
            yield f"{name} is not among the rounds that the host settled"
            continue
        ours = data.get("choice"), bool(data.get("substitute"))
        if ours != (exchange.move, exchange.substitute) or not (
            exchange.substitute or data.get("opponent_choice") == exchange.other_move
        ):
            yield f"{name}: its moves are not those that the host settled"
        other = others.get(exchange.partner or "")
        if other and place < len(other.trials) and _outcome(trial) != _outcome(other.trials[place])[::-1]:
            yield f"{name}: its moves or points differ from those of the partner, {other.session.code}"


def _outcome(trial: Trial) -> list[tuple[object, object]]:
    """Each player's move and points, the participant's first."""
    return [(trial.data.get(f"{who}choice"), trial.data.get(f"{who}points")) for who in ("", "opponent_")]
