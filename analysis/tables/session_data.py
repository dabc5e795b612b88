"""One session's evidence, and what several tables derive from it. Each part is worked out once, on demand."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from analysis.gaze.aoi import LOOK, NO_AOI, AoiMeasures, Looks, looks_of, measure_looks, measure_sequences
from analysis.gaze.tracking import Floats, tracked_spans
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import RULES_VERSION
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from participants_db.key_arrays import GameKeys, read_game_keys
from participants_db.records import Gaze, Outline, read_gaze, read_outline
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from experiment_protocols.tasks.platformer.replay import Replay


class Tracked(NamedTuple):
    """What is kept of the samples once they have been let go."""

    source: str
    fixations: np.ndarray
    looks: Looks
    spans: Floats


class Attention(NamedTuple):
    source: str
    measures: AoiMeasures


class SessionData:
    def __init__(self, store: Store, session: Session) -> None:
        self._store = store
        self.session = session

    @cached_property
    def outline(self) -> Outline:
        return read_outline(self._store, self.session)

    @cached_property
    def gaze(self) -> Gaze | None:
        return read_gaze(self._store, self.session)

    def forget_gaze(self) -> None:
        """The samples are the one large part."""
        self.__dict__.pop("gaze", None)

    @cached_property
    def aois(self) -> dict[str, Box]:
        """The payoffs come first."""
        stored = self.outline.aois
        return {name: stored[name] for name in PAYOFF_AOIS if name in stored} | stored

    @cached_property
    def trials(self) -> dict[str, np.ndarray]:
        """An array for each field of Round and Timing."""
        if not self.outline.trials:
            return dict.fromkeys(("trial", "onset_ms", "choice_ms"), np.empty(0))
        columns: dict[str, np.ndarray] = {}
        for part in zip(*self.outline.trials, strict=True):
            columns |= dict(zip(part[0]._fields, map(np.array, zip(*part, strict=True)), strict=True))
        columns["ci"] = (columns["payoff_r"] - columns["payoff_p"]) / (
            columns["payoff_t"] - columns["payoff_s"]
        )
        if self.session.kind == "model":  # its stored times only keep things in order
            columns["onset_ms"] = columns["choice_ms"] = np.full(len(self.outline.trials), np.nan)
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
        source, looks, spans = self._looks()
        if source == "model":
            sequences: dict[int, list[int]] = {trial: [] for trial in self.trials["trial"].tolist()}
            for look, aoi in zip(self.outline.looks, looks["aoi"].tolist(), strict=True):
                sequences[look.trial].append(aoi)
            return Attention(source, measure_sequences(list(sequences.values()), len(self.aois)))
        windows = np.column_stack([self.trials["onset_ms"], self.trials["choice_ms"]])
        return Attention(source, measure_looks(looks, len(self.aois), windows, spans))

    @cached_property
    def games(self) -> list[GameKeys]:
        played = "platformer" in self.session.protocol.tasks
        return read_game_keys(self._store, self.session) if played else []

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """A row of the table platformer_games for each game."""
        return [self._result(game) for game in self.games]

    def replay(self, game: GameKeys) -> "Replay":
        from experiment_protocols.tasks.platformer.replay import replay_keys  # numba is slow to import

        if self.session.rules_version != RULES_VERSION:
            raise PlaylabError(f"{self.session.code} was played under newer rules. Update Playlab.")
        settings = self.session.protocol.platformer
        version = settings.versions[game.game]
        return replay_keys(settings.level, version, settings.time_limit_s, game.keys, game.totals.ticks)

    def _looks(self) -> tuple[str, Looks, Floats | None]:
        """Their source, the looks, and when that source had gaze."""
        places = {name: place for place, name in enumerate(self.aois)}
        stored = np.array([(*look[2:], places.get(look.aoi, NO_AOI)) for look in self.outline.looks], LOOK)
        if self.session.kind == "model":
            if len(stored):
                return "model", stored, None
        elif self.session.protocol.dilemma.reveal_on_hover:
            return "hover", stored, None
        if self.tracked:
            return self.tracked.source, self.tracked.looks, self.tracked.spans
        return "none", stored[:0], np.empty((0, 2))

    def _result(self, game: GameKeys) -> dict[str, Any]:
        replay = self.replay(game)
        ended = replay.outcome is not None
        return {
            "game": game.game,
            "position": game.position,
            "time_s": replay.time_s if ended else None,
            "success": replay.outcome == "won" if ended else None,
            "deaths": replay.deaths,
            "unique_states": replay.unique_states,
            "interrupted": game.interruptions > 0 or not (ended or self.session.progress == "running"),
            "played_s": replay.time_s,
            "key_presses": game.keys["action"].tolist().count("down"),
            "ladder_jumps": len(replay.ladder_jumps),
            "started_ms": game.started_ms,
            "verified": replay.log == game.totals,
        }
