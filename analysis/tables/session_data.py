"""One session's evidence, and what several tables derive from it. Each part is worked out once, on demand."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from analysis.gaze.aoi import LOOK, NO_AOI, AoiMeasures, looks_of, measure_looks, measure_sequences
from analysis.gaze.fixations import detect_fixations
from analysis.gaze.pupil import Epochs, without_blinks
from analysis.gaze.tracking import Floats, tracked_spans
from analysis.tables.exclusions import KEPT, Exclusions, apply_rules
from analysis.tables.phases import Timeline, timeline
from experiment_protocols.equipment.geometry import Box
from participants_db.records import BlockRecord, GameRecord, Gaze, Record, read_games, read_gaze, read_record
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from analysis.task import TaskAnalysis


class Tracked(NamedTuple):
    """What is kept of the samples once they have been let go."""

    source: str
    fixations: np.ndarray
    spans: Floats


class Attention(NamedTuple):
    source: str
    measures: AoiMeasures


class Pupil(NamedTuple):
    median: float  # of the whole recording
    epochs: dict[str, dict[str, Epochs]]  # by block, and by event: onset or feedback. A row a trial


class SessionData:
    def __init__(self, store: Store, session: Session) -> None:
        self._store = store
        self.session = session

    @cached_property
    def record(self) -> Record:
        """Its games come without their keys, which `games` has."""
        return read_record(self._store, self.session, keys=False)

    @cached_property
    def games(self) -> list[GameRecord]:
        return read_games(self._store, self.session) if self.record.games else []

    @cached_property
    def blocks(self) -> list["BlockData"]:
        return [BlockData(self, self.record.of(block)) for block in self.session.blocks]

    def blocks_of(self, task: str) -> list["BlockData"]:
        return [data for data in self.blocks if data.block.task == task]

    def block(self, name: str) -> "BlockData":
        return next(data for data in self.blocks if data.block.name == name)

    @cached_property
    def gaze(self) -> Gaze | None:
        return read_gaze(self._store, self.session)

    @property
    def refresh_hz(self) -> float | None:
        """As measured at the session's latest start. None if no flip waited for the display."""
        return next((event.data["refresh_hz"] for event in self.record.named("display")[::-1]), None)

    @property
    def tracker_facts(self) -> dict[str, Any]:
        """What the tracker said of itself when it last connected."""
        return next((event.data for event in self.record.named("tracker_connected")[::-1]), {})

    @cached_property
    def exclusions(self) -> Exclusions:
        return apply_rules(self)

    def forget_gaze(self) -> None:
        """The samples are the one large part."""
        self.__dict__.pop("gaze", None)

    @cached_property
    def tracked(self) -> Tracked | None:
        if self.gaze is None or self.session.geometry is None:
            return None
        source, samples = self.gaze
        time, x, y = (np.ascontiguousarray(samples[name]) for name in ("time_ms", "x_px", "y_px"))
        return Tracked(source, detect_fixations(time, x, y, self.session.geometry), tracked_spans(time, x, y))

    @cached_property
    def pupil(self) -> Pupil | None:
        """None if no pupil size was recorded."""
        if self.gaze is None:
            return None
        trace = without_blinks(
            *(np.ascontiguousarray(self.gaze.samples[name]) for name in ("time_ms", "pupil"))
        )
        if not len(trace.size):
            return None
        epochs = {
            data.block.name: {
                "onset": trace.epochs(data.trials["onset_ms"], data.trials["end_ms"]),
                "feedback": trace.epochs(*data.timeline.first_showing("feedback", data.trials["trial"])),
            }
            for data in self.blocks
            if data.block.settings.eye_tracking and data.record.trials
        }
        return Pupil(float(np.median(trace.size)), epochs)

    def by_tracked_block(self, times_ms: Floats) -> list[tuple["BlockData", slice]]:
        """Splits rising times among the blocks that recorded gaze."""
        tracked = [data for data in self.blocks if data.block.settings.eye_tracking]
        begun = tracked[:1] + [data for data in tracked[1:] if data.record.events]
        edges = [0, *np.searchsorted(times_ms, [data.record.events[0].time_ms for data in begun[1:]]), None]
        return [(data, slice(start, end)) for data, start, end in zip(begun, edges, edges[1:], strict=False)]


class BlockData:
    def __init__(self, data: SessionData, record: BlockRecord) -> None:
        self.session_data, self.session = data, data.session
        self.record, self.block = record, record.block
        self.cache: dict[str, Any] = {}  # for what its task derives once and uses in several tables

    @property
    def analysis(self) -> "TaskAnalysis":
        from analysis.task import analysis_of  # which imports this module

        return analysis_of(self.block.task, self.block.stored.installed)

    @property
    def games(self) -> list[GameRecord]:
        return [game for game in self.session_data.games if game.block == self.block.name]

    @cached_property
    def trials(self) -> dict[str, np.ndarray]:
        """An array for each thing that every task's trials have."""
        stored = self.record.trials
        types = {"trial": int, "onset_ms": float, "end_ms": float, "timed_out": bool, "training": bool}
        types |= {"layout": int, "paid_points": int}
        columns: dict[str, np.ndarray] = {
            name: np.array([getattr(trial, name) for trial in stored], kind) for name, kind in types.items()
        }
        if self.session.kind == "model":  # its stored times only keep things in order
            columns["onset_ms"] = columns["end_ms"] = np.full(len(stored), np.nan)
        onsets, early = (
            Counter(e.data["trial"] for e in self.record.named(name))
            for name in ("trial_onset", "early_press")
        )
        shown = {event.data["trial"]: event.time_ms for event in self.record.named("feedback")[::-1]}
        feedback_ms = np.array([shown.get(trial.trial, np.nan) for trial in stored], float)
        return columns | {
            "feedback_delay_ms": (feedback_ms - columns["end_ms"]).round(3),
            "rt_ms": np.where(columns["timed_out"], np.nan, columns["end_ms"] - columns["onset_ms"]).round(3),
            "shown_again": np.array([onsets[trial.trial] > 1 for trial in stored], bool),
            "early_presses": np.array([early[trial.trial] for trial in stored], int),
        }

    @property
    def analysed(self) -> np.ndarray:
        """For each trial, whether it counts: not in training, and not excluded by a rule for trials."""
        return ~self.trials["training"] & (
            self.session_data.exclusions.by_trial_rule[self.block.name] == KEPT
        )

    @property
    def plain_rt_ms(self) -> Floats:
        """NaN for a trial that is not analysed, for a timeout, and for a trial that was shown again."""
        return np.where(self.analysed & ~self.trials["shown_again"], self.trials["rt_ms"], np.nan)

    @cached_property
    def timeline(self) -> Timeline:
        return timeline(self.session_data.record, self.block.name)

    def median_response_time(self) -> dict[str, float]:
        times = self.plain_rt_ms[~np.isnan(self.plain_rt_ms)]
        return {"Median response time (ms)": float(np.median(times))} if len(times) else {}

    @cached_property
    def aoi_names(self) -> list[str]:
        """Those that matter most to the task come first."""
        stored = dict.fromkeys(name for boxes in self.record.aois.values() for name in boxes)
        return list({name: None for name in self.analysis.aoi_labels if name in stored} | stored)

    def aois(self, layout: int) -> dict[str, Box]:
        """In the order of `aoi_names`. One that this layout lacks holds no point."""
        return {name: self.record.aois.get(layout, {}).get(name, Box(0, 0, 0, 0)) for name in self.aoi_names}

    @property
    def has_looks(self) -> bool:
        """Whether it has rows in the tables of looks, if only empty ones."""
        watched = self.block.settings.eye_tracking or self.analysis.look_source(self.block)
        return bool(watched and self.record.trials and self.aoi_names)

    @cached_property
    def attention(self) -> Attention:
        """A block has one source of AOI measures, so that no sum over its rows can mix two."""
        count, trials = len(self.aoi_names), self.trials
        places = {name: place for place, name in enumerate(self.aoi_names)}
        windows = np.column_stack([trials["onset_ms"], trials["end_ms"]])
        if self.session.kind == "model" and self.record.looks:
            sequences: dict[int, list[int]] = {trial: [] for trial in trials["trial"].tolist()}
            for look in self.record.looks:
                sequences[look.trial].append(places.get(look.aoi, NO_AOI))
            return Attention("model", measure_sequences(list(sequences.values()), count))
        if self.session.kind != "model" and (source := self.analysis.look_source(self.block)):
            rows = [
                (look.onset_ms, look.offset_ms, places.get(look.aoi, NO_AOI)) for look in self.record.looks
            ]
            return Attention(source, measure_looks(np.array(rows, LOOK), count, windows, None))
        if not (tracked := self.block.settings.eye_tracking and self.session_data.tracked):
            return Attention("none", measure_looks(np.empty(0, LOOK), count, windows, np.empty((0, 2))))
        looks = {
            layout: looks_of(tracked.fixations, self.aois(layout))
            for layout in {1, *trials["layout"].tolist()}
        }
        aois = np.array([looks.get(layout, looks[1])["aoi"] for layout in range(max(looks) + 1)])
        measures = measure_looks(
            looks[1], count, windows, tracked.spans, lambda trial, look: aois[trials["layout"][trial], look]
        )
        return Attention(tracked.source, measures)
