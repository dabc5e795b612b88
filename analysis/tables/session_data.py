"""One session's evidence, and what several tables derive from it. Each part is worked out once, on demand."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from analysis.gaze.aoi import LOOK, AoiMeasures, Looks, looks_of, measure_looks, measure_sequences
from analysis.gaze.tracking import Floats, tracked_spans
from experiment_protocols.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.errors import PlaylabError
from experiment_protocols.geometry import Box
from experiment_protocols.protocol import RULES_VERSION
from participants_db.records import GameRecord, Gaze, Record, read_gaze, read_record
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from experiment_protocols.platformer.replay import Replay


class Tracked(NamedTuple):
    """What is kept of the samples once they have been let go."""

    source: str
    fixations: np.ndarray
    looks: Looks
    spans: Floats


class Attention(NamedTuple):
    source: str
    measures: AoiMeasures


class GameResult(NamedTuple):
    time_s: float | None
    success: bool | None
    played_s: float
    deaths: int
    unique_states: int
    ladder_jumps: int
    verified: bool


class SessionData:
    def __init__(self, store: Store, session: Session) -> None:
        self._store = store
        self.session = session

    @cached_property
    def record(self) -> Record:
        return read_record(self._store, self.session)

    @cached_property
    def gaze(self) -> Gaze | None:
        return read_gaze(self._store, self.session)

    def forget_gaze(self) -> None:
        """The samples are the one large part."""
        self.__dict__.pop("gaze", None)

    @cached_property
    def aois(self) -> dict[str, Box]:
        """The payoffs come first."""
        stored = self.record.aois
        return {name: stored[name] for name in PAYOFF_AOIS if name in stored} | stored

    @cached_property
    def trials(self) -> dict[str, np.ndarray]:
        """An array for each field of Round and Timing."""
        if not self.record.trials:
            return dict.fromkeys(("trial", "onset_ms", "choice_ms"), np.empty(0))
        columns = {}
        for part in zip(*self.record.trials, strict=True):
            columns |= dict(zip(part[0]._fields, map(np.array, zip(*part, strict=True)), strict=True))
        columns["ci"] = (columns["payoff_r"] - columns["payoff_p"]) / (
            columns["payoff_t"] - columns["payoff_s"]
        )
        columns["rt_ms"] = (columns["choice_ms"] - columns["onset_ms"]).round(3)
        return columns

    @cached_property
    def tracked(self) -> Tracked | None:
        if self.gaze is None or self.session.geometry is None:
            return None
        from analysis.gaze.fixations import detect_fixations  # numba is slow to import

        source, samples = self.gaze
        time, x, y = (np.ascontiguousarray(samples[name]) for name in ("time_ms", "x_px", "y_px"))
        fixations = detect_fixations(time, x, y, self.session.geometry)
        return Tracked(source, fixations, looks_of(fixations, self.aois), tracked_spans(time, x, y))

    @cached_property
    def attention(self) -> Attention:
        """A session has one source of AOI measures, so that no sum over its rows can mix two."""
        windows = np.column_stack([self.trials["onset_ms"], self.trials["choice_ms"]])
        places, stored = {name: place for place, name in enumerate(self.aois)}, self.record.looks
        if self.session.kind == "model" and stored:
            sequences: dict[int, list[int]] = {trial: [] for trial in self.trials["trial"].tolist()}
            for look in stored:
                sequences[look.trial].append(places[look.aoi])
            return Attention("model", measure_sequences(list(sequences.values()), len(places)))
        if self.session.kind != "model" and self.session.protocol.dilemma.reveal_on_hover:
            looks = np.array([(look.onset_ms, look.offset_ms, places[look.aoi]) for look in stored], LOOK)
            return Attention("hover", measure_looks(looks, len(places), windows, None))
        source, _, looks, spans = self.tracked or ("none", None, np.empty(0, LOOK), np.empty((0, 2)))
        return Attention(source, measure_looks(looks, len(places), windows, spans))

    @cached_property
    def results(self) -> list[GameResult]:
        return [_result(game, self.replay(game)) for game in self.record.games]

    def replay(self, game: GameRecord) -> "Replay":
        from experiment_protocols.platformer.replay import replay_game  # numba is slow to import

        if self.session.rules_version != RULES_VERSION:
            raise PlaylabError(f"{self.session.code} was played under newer rules. Update Playlab.")
        settings = self.session.protocol.platformer
        return replay_game(settings.level, settings.versions[game.game], settings.time_limit_s, game.log)


def _result(game: GameRecord, replay: "Replay") -> GameResult:
    ended = replay.outcome is not None
    return GameResult(
        time_s=replay.time_s if ended else None,
        success=replay.outcome == "won" if ended else None,
        played_s=replay.time_s,
        deaths=replay.deaths,
        unique_states=replay.unique_states,
        ladder_jumps=len(replay.ladder_jumps),
        verified=replay.log == game.log,
    )
