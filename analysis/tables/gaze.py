"""What was looked at: by trial and AOI, by fixation and by sample."""

import numpy as np
import pyarrow as pa

from analysis.gaze.tracking import SHORTEST_FIXATION_MS, Floats, is_tracked
from analysis.tables.definition import TRIAL, Coded, Column, Values, table
from analysis.tables.dilemma import AOI, AOI_LABELS, TRAINING
from analysis.tables.session_data import SessionData
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS

SOURCE = Column(
    "source",
    "text",
    "Where the looks come from: an eye tracker's name, mouse (the pointer as a tracker), hover (payoffs "
    "uncovered by the pointer), simulated, model or none. Never pool pointer data with a tracker's",
)
_DURING_TRIAL = "The game of the dilemma, from its onset to the choice; empty at other times"


@table(
    "aoi_looks",
    "One row for each trial and AOI, from onset to choice; empty where the trial has no valid gaze",
    TRIAL,
    AOI,
    Column("fixations", "integer", "Fixations on the AOI"),
    Column("dwell_ms", "number", "Their summed duration; empty for a model", "ms"),
    TRAINING,
    SOURCE,
)
def aoi_looks(data: SessionData) -> Values | None:
    if not data.outline.trials:
        return None
    source, measures = data.attention
    trials, aois = measures.fixations.shape
    return {
        "trial": data.trials["trial"].repeat(aois),
        "aoi": Coded(np.tile(np.arange(aois), trials), list(data.aois)),
        "fixations": measures.fixations.ravel(),
        "dwell_ms": measures.dwell_ms.ravel().round(3),
        "training": data.trials["training"].repeat(aois),
        "source": source,
    }


@table(
    "transitions",
    "One row for each direct move between two AOIs that a trial holds. A pair without a row counts 0 "
    "where the trial has valid gaze",
    TRIAL,
    Column("from_aoi", "text", "The AOI that was left", labels=AOI_LABELS),
    Column("to_aoi", "text", "The AOI of the very next fixation", labels=AOI_LABELS),
    Column("transitions", "integer", "How often the move was made"),
    TRAINING,
    SOURCE,
)
def transitions(data: SessionData) -> Values | None:
    if not data.outline.trials:
        return None
    source, measures = data.attention
    made = np.flatnonzero(measures.transitions > 0)
    trial, start, end = np.unravel_index(made, measures.transitions.shape)
    return {
        "trial": data.trials["trial"][trial],
        "from_aoi": Coded(start, list(data.aois)),
        "to_aoi": Coded(end, list(data.aois)),
        "transitions": measures.transitions.take(made),
        "training": data.trials["training"][trial],
        "source": source,
    }


@table(
    "trial_gaze",
    "One row a trial, from onset to choice; measures are empty where it has no valid gaze",
    TRIAL,
    Column("valid_share", "number", "The share of the time with valid gaze, 0 to 1; empty without a source"),
    Column("first_look", "text", "The first AOI that was fixated", labels=AOI_LABELS),
    Column("last_look", "text", "The last AOI that was fixated", labels=AOI_LABELS),
    Column("first_payoff", "text", "The first payoff that was fixated", labels=AOI_LABELS),
    Column("last_payoff", "text", "The last payoff that was fixated", labels=AOI_LABELS),
    Column("fixations", "integer", "Fixations on any AOI"),
    Column("transitions", "integer", "Direct moves between two AOIs"),
    TRAINING,
    SOURCE,
)
def trial_gaze(data: SessionData) -> Values | None:
    if not data.outline.trials:
        return None
    source, measures = data.attention
    first_look, last_look = measures.first_and_last()
    first_payoff, last_payoff = measures.first_and_last(len(PAYOFF_AOIS))
    return {
        "trial": data.trials["trial"],
        "valid_share": np.where(source == "none", np.nan, measures.valid_share.round(6)),
        "first_look": Coded(first_look, list(data.aois)),
        "last_look": Coded(last_look, list(data.aois)),
        "first_payoff": Coded(first_payoff, PAYOFF_AOIS),
        "last_payoff": Coded(last_payoff, PAYOFF_AOIS),
        "fixations": measures.fixations.sum(axis=1),
        "transitions": measures.transitions.sum(axis=(1, 2)),
        "training": data.trials["training"],
        "source": source,
    }


@table(
    "fixations",
    "One row a fixation, over the whole recording",
    Column("trial", "integer", _DURING_TRIAL),
    Column("onset_ms", "number", "The time of its first sample, on the session's clock", "ms"),
    Column("offset_ms", "number", "The time of its last sample", "ms"),
    Column("x_px", "number", "Its mean position, from the screen's left", "px"),
    Column("y_px", "number", "Its mean position, from the screen's top", "px"),
    AOI,
    SOURCE,
)
def fixations(data: SessionData) -> Values | None:
    if data.tracked is None:
        return None
    source, found, looks, _ = data.tracked
    return {
        "trial": _trial_of_fixations(data, found["onset_ms"], found["offset_ms"]),
        "onset_ms": found["onset_ms"],
        "offset_ms": found["offset_ms"],
        "x_px": found["x_px"].round(3),
        "y_px": found["y_px"].round(3),
        "aoi": Coded(looks["aoi"], list(data.aois)),
        "source": source,
    }


@table(
    "samples",
    "One row a gaze sample. While a tracker was unplugged there are none",
    Column("trial", "integer", _DURING_TRIAL),
    Column("time_ms", "number", "On the session's clock, strictly rising", "ms"),
    Column("x_px", "number", "From the screen's left; empty during track loss", "px", stored_as=pa.float32()),
    Column("y_px", "number", "From the screen's top; empty during track loss", "px", stored_as=pa.float32()),
    Column("pupil", "number", "The pupil's size", "the tracker's own", stored_as=pa.float32()),
    SOURCE,
)
def samples(data: SessionData) -> Values | None:
    if data.gaze is None:
        return None
    source, stored = data.gaze
    time, x, y, pupil = (stored[name].copy() for name in ("time_ms", "x_px", "y_px", "pupil"))
    lost = ~is_tracked(x, y)
    x[lost] = y[lost] = np.nan
    edges = np.searchsorted(
        time, np.column_stack([data.trials["onset_ms"], data.trials["choice_ms"]]).ravel()
    )
    stretches = np.full(len(edges) + 1, np.nan)  # before, in and after each trial
    stretches[1::2] = data.trials["trial"]
    trial = stretches.repeat(np.diff(np.maximum.accumulate(edges), prepend=0, append=len(time)))
    return {"trial": trial, "time_ms": time, "x_px": x, "y_px": y, "pupil": pupil, "source": source}


def _trial_of_fixations(data: SessionData, onset: Floats, offset: Floats) -> Floats:
    """The first trial in whose AOI measures each fixation counts."""
    trial, start, end = (np.append(data.trials[name], np.nan) for name in ("trial", "onset_ms", "choice_ms"))
    place = np.searchsorted(end, onset + np.minimum(offset - onset, SHORTEST_FIXATION_MS))
    shared = np.minimum(offset, end[place]) - np.maximum(onset, start[place])
    return np.where(shared >= np.minimum(offset - onset, SHORTEST_FIXATION_MS), trial[place], np.nan)
