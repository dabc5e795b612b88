"""What was looked at: by trial and AOI, by fixation and by sample."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from analysis.gaze.aoi import NO_AOI, aoi_at
from analysis.gaze.fixations import DETECTOR, METHOD
from analysis.gaze.tracking import SHORTEST_FIXATION_MS, Floats, is_tracked
from analysis.tables.definition import (
    BLOCK,
    TRAINING,
    TRIAL,
    Coded,
    Column,
    Scope,
    TableDefinition,
    Values,
    by_column,
    table,
)
from analysis.tables.participants import PUPIL_UNIT, RECORDED_EYES, tracker_values
from analysis.tables.phases import PHASES
from analysis.tables.session_data import BlockData, SessionData
from analysis.tables.trials import LAYOUT
from analysis.task import TaskAnalysis

SOURCE = Column(
    "source",
    "text",
    "Where the looks come from: an eye tracker's name, mouse (the pointer as a tracker), hover (boxes "
    "uncovered by the pointer), simulated, model or none. Never pool pointer data with a tracker's",
)
_DURING_TRIAL = Column("trial", "integer", "The trial, from its onset to the response; empty at other times")
_PHASE_TRIAL = Column("phase_trial", "integer", "The trial to which that phase belongs")
_PUPIL_UNIT = "see pupil_unit"


def aoi_tables(analyses: Collection[TaskAnalysis]) -> list[TableDefinition]:
    labels = _aoi_labels(analyses)
    own_columns = [column for analysis in analyses for column in analysis.trial_gaze_columns()]

    def aoi(name: str, meaning: str) -> Column:
        return Column(name, "text", meaning, labels=labels)

    @table(
        "aois",
        "One row for each area of interest of each layout on a participant's screen",
        aoi("aoi", "The area of interest"),
        Column("left", "integer", "Its left edge, from the screen's left", "px"),
        Column("top", "integer", "Its top edge, from the screen's top", "px"),
        Column("width", "integer", "Its width", "px"),
        Column("height", "integer", "Its height", "px"),
        BLOCK,
        LAYOUT,
    )
    def aois(data: SessionData) -> Values | None:
        return by_column(
            [
                {"block": block.block.name, "layout": layout, "aoi": name, **boxes[name]._asdict()}
                for block in data.blocks
                for layout, boxes in block.record.aois.items()
                for name in block.aoi_names
                if name in boxes
            ]
        )

    @table(
        "aoi_looks",
        "One row for each trial and AOI, from onset to response; empty where the trial has no valid gaze",
        TRIAL,
        aoi("aoi", "The area of interest"),
        Column("fixations", "integer", "Fixations on the AOI"),
        Column("dwell_ms", "number", "Their summed duration; empty for a model", "ms"),
        *(TRAINING, SOURCE, BLOCK),
    )
    def aoi_looks(data: SessionData) -> list[Values]:
        return [_aoi_looks(block) for block in data.blocks if block.has_looks]

    @table(
        "transitions",
        "One row for each direct move between two AOIs that a trial holds. A pair without a row counts 0 "
        "where the trial has valid gaze",
        TRIAL,
        aoi("from_aoi", "The AOI that was left"),
        aoi("to_aoi", "The AOI of the very next fixation"),
        Column("transitions", "integer", "How often the move was made"),
        *(TRAINING, SOURCE, BLOCK),
    )
    def transitions(data: SessionData) -> list[Values]:
        return [_transitions(block) for block in data.blocks if block.has_looks]

    @table(
        "trial_gaze",
        "One row a trial, from onset to response; measures are empty where it has no valid gaze",
        TRIAL,
        Column(
            "valid_share", "number", "The share of the time with valid gaze, 0 to 1; empty without a source"
        ),
        aoi("first_look", "The first AOI that was fixated"),
        aoi("last_look", "The last AOI that was fixated"),
        *own_columns,
        Column("fixations", "integer", "Fixations on any AOI"),
        Column("transitions", "integer", "Direct moves between two AOIs"),
        *(TRAINING, SOURCE, BLOCK),
    )
    def trial_gaze(data: SessionData) -> list[Values]:
        return [
            {column.name: [None] * len(block.record.trials) for column in own_columns}
            | _trial_gaze(block)
            | block.analysis.trial_gaze_values(block)
            for block in data.blocks
            if block.has_looks
        ]

    return [aois, aoi_looks, transitions, trial_gaze]


def recording_tables(scope: Scope, analyses: Collection[TaskAnalysis]) -> list[TableDefinition]:
    def sample(name: str, meaning: str, unit: str) -> Column:
        return Column(name, "number", meaning, unit, stored_as=pa.float32())

    def phase(when: str) -> Column:
        return Column("phase", "text", f"The phase of the trial {when}; empty between trials", labels=PHASES)

    eyes = (
        ("left", "right") if any(s.station.tracker not in ("none", "mouse") for s in scope.sessions) else ()
    )
    by_eye = [
        column
        for eye in eyes
        for column in (
            sample(f"{eye}_x_px", f"The {eye} eye's gaze, from the screen's left", "px"),
            sample(f"{eye}_y_px", f"The {eye} eye's gaze, from the screen's top", "px"),
            sample(f"{eye}_pupil", f"The size of the {eye} pupil", _PUPIL_UNIT),
        )
    ]

    @table(
        "fixations",
        "One row a fixation, over the whole recording",
        _DURING_TRIAL,
        Column("onset_ms", "number", "The time of its first sample, on the session's clock", "ms"),
        Column("offset_ms", "number", "The time of its last sample", "ms"),
        Column("x_px", "number", "Its mean position, from the screen's left", "px"),
        Column("y_px", "number", "Its mean position, from the screen's top", "px"),
        Column(
            "aoi",
            "text",
            "The AOI at that place in its trial, or in the one before",
            labels=_aoi_labels(analyses),
        ),
        *(SOURCE, BLOCK),
        phase("at the fixation's middle"),
        _PHASE_TRIAL,
        Column("detector", "text", "The algorithm that found it, and its version", labels={DETECTOR: METHOD}),
    )
    def fixations(data: SessionData) -> list[Values]:
        return list(_fixations(data))

    @table(
        "samples",
        "One row a gaze sample. While a tracker was unplugged there are none",
        _DURING_TRIAL,
        Column("time_ms", "number", "On the session's clock, strictly rising", "ms"),
        sample("x_px", "From the screen's left; empty during track loss", "px"),
        sample("y_px", "From the screen's top; empty during track loss", "px"),
        sample("pupil", "The pupil's size", _PUPIL_UNIT),
        *(SOURCE, BLOCK, *by_eye),
        *(phase("at that time"), _PHASE_TRIAL, RECORDED_EYES, PUPIL_UNIT),
        bulky=True,
    )
    def samples(data: SessionData) -> list[Values]:
        return list(_samples(data, [column.name for column in by_eye]))

    return [fixations, samples]


def _aoi_labels(analyses: Collection[TaskAnalysis]) -> dict[str, str]:
    return {name: label for analysis in analyses for name, label in analysis.aoi_labels.items()}


def _of_trials(block: BlockData, places: np.ndarray | slice) -> Values:
    trials = {name: block.trials[name][places] for name in ("trial", "training")}
    return trials | {"source": block.attention.source, "block": block.block.name}


def _aoi_looks(block: BlockData) -> Values:
    measures = block.attention.measures
    trials, aois = measures.fixations.shape
    return _of_trials(block, np.arange(trials).repeat(aois)) | {
        "aoi": Coded(np.tile(np.arange(aois), trials), block.aoi_names),
        "fixations": measures.fixations.ravel(),
        "dwell_ms": measures.dwell_ms.ravel().round(3),
    }


def _transitions(block: BlockData) -> Values:
    counts = block.attention.measures.transitions
    made = np.flatnonzero(counts > 0)
    trial, start, end = np.unravel_index(made, counts.shape)
    return _of_trials(block, trial) | {
        "from_aoi": Coded(start, block.aoi_names),
        "to_aoi": Coded(end, block.aoi_names),
        "transitions": counts.take(made),
    }


def _trial_gaze(block: BlockData) -> Values:
    source, measures = block.attention
    first_look, last_look = measures.first_and_last()
    return _of_trials(block, slice(None)) | {
        "valid_share": np.where(source == "none", np.nan, measures.valid_share.round(6)),
        "first_look": Coded(first_look, block.aoi_names),
        "last_look": Coded(last_look, block.aoi_names),
        "fixations": measures.fixations.sum(axis=1),
        "transitions": measures.transitions.sum(axis=(1, 2)),
    }


def _fixations(data: SessionData) -> Iterator[Values]:
    if data.tracked is None:
        return
    for block, span in data.by_tracked_block(data.tracked.fixations["onset_ms"]):
        found, trials = data.tracked.fixations[span], block.trials
        trial = _trial_of_fixations(block, found["onset_ms"], found["offset_ms"])
        before = (np.searchsorted(trials["onset_ms"], found["onset_ms"], "right") - 1).clip(0)
        place = np.where(np.isnan(trial), before, np.searchsorted(trials["trial"], trial))
        layouts, aoi = np.append(trials["layout"], 1)[place], np.full(len(found), NO_AOI)
        for layout in np.unique(layouts).tolist():
            own = layouts == layout
            aoi[own] = aoi_at(found["x_px"][own], found["y_px"][own], block.aois(layout))
        yield {
            "trial": trial,
            "onset_ms": found["onset_ms"],
            "offset_ms": found["offset_ms"],
            "x_px": found["x_px"].round(3),
            "y_px": found["y_px"].round(3),
            "aoi": Coded(aoi, block.aoi_names),
            "source": data.tracked.source,
            "block": block.block.name,
            "detector": DETECTOR,
            **_phases(block, (found["onset_ms"] + found["offset_ms"]) / 2),
        }


def _phases(block: BlockData, times_ms: Floats) -> Values:
    phase, trial = block.timeline.at(times_ms)
    return {"phase": Coded(phase, list(PHASES)), "phase_trial": trial}


def _samples(data: SessionData, by_eye: list[str]) -> Iterator[Values]:
    if data.gaze is None:
        return
    source, stored = data.gaze
    for block, span in data.by_tracked_block(stored["time_ms"]):
        values: Values = {
            name: stored[name][span].copy() for name in ("time_ms", "x_px", "y_px", "pupil", *by_eye)
        }
        time, lost = values["time_ms"], ~is_tracked(values["x_px"], values["y_px"])
        values["x_px"][lost] = values["y_px"][lost] = np.nan
        edges = np.searchsorted(
            time, np.column_stack([block.trials["onset_ms"], block.trials["end_ms"]]).ravel()
        )
        stretches = np.full(len(edges) + 1, np.nan)  # before, in and after each trial
        stretches[1::2] = block.trials["trial"]
        trial = stretches.repeat(np.diff(np.maximum.accumulate(edges), prepend=0, append=len(time)))
        values |= _phases(block, time) | tracker_values(data)
        yield {**values, "trial": trial, "source": source, "block": block.block.name}


def _trial_of_fixations(block: BlockData, onset: Floats, offset: Floats) -> Floats:
    """The first trial in whose AOI measures each fixation counts."""
    trial, start, end = (np.append(block.trials[name], np.nan) for name in ("trial", "onset_ms", "end_ms"))
    place = np.searchsorted(end, onset + np.minimum(offset - onset, SHORTEST_FIXATION_MS))
    shared = np.minimum(offset, end[place]) - np.maximum(onset, start[place])
    return np.where(shared >= np.minimum(offset - onset, SHORTEST_FIXATION_MS), trial[place], np.nan)
