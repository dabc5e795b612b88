"""The one way in which people's, scripts' and models' events reach the store."""

import dataclasses
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

from sqlalchemy import bindparam, delete, insert, update

from experiment_protocols.equipment.gaze import Samples, fields_of
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.key_log import GameLog
from participants_db.enrolment.enrol import utc_now
from participants_db.recording.writer import Write, Writer, session_change
from participants_db.records import Answer, Aois, Event, GameRecord, Look, Record, Trial, read_record
from participants_db.schema import metadata
from participants_db.schema.recordings import aois, games
from participants_db.sessions import Progress, Session
from participants_db.store import Store

_INSERT = {table.name: insert(table) for table in metadata.sorted_tables}
_UPDATE_GAME = update(games).filter_by(session_id=bindparam("of_session"), position=bindparam("at_position"))


class Recorder:
    """Calls return at once, and `event` and `gaze` may come from any thread.

    Whatever is recorded belongs to `block`. `record` holds the session so far, but for new keys.
    """

    def __init__(self, store: Store, session: Session, writer: Writer | None = None) -> None:
        self.writer = writer or Writer(store, session)
        self.block: str | None = None
        self.record = Record(session)
        self._store, self._session = store, session
        self._key_counts: Counter[int] = Counter()
        self._trial_counts: Counter[str] = Counter()  # by task
        self._ending: Progress = "interrupted"

    def __enter__(self) -> Self:
        self.writer.open()
        try:
            self.record = read_record(self._store, self._session)
        except BaseException:
            self.__exit__()
            raise
        self._key_counts.update({game.position: len(game.log.events) for game in self.record.games})
        self._trial_counts.update(self._task_of(trial.block) for trial in self.record.trials)
        return self

    def __exit__(self, *_: object) -> None:
        self.writer.close(self._ending)

    def saved(self) -> threading.Event:
        """Commits now. The event is set once everything recorded before this call is on disk."""
        return self.writer.saved()

    def end_as(self, progress: Progress) -> None:
        """Takes effect when the recorder closes. Until then the session counts as running."""
        self._ending = progress

    def started(self, time_ms: float) -> None:
        """Ties the session's clock to the calendar, at the start and at each resume."""
        self.event(time_ms, "sitting", date=utc_now())

    def screen(self, geometry: Geometry, by_block: Mapping[str, Aois]) -> None:
        """Replaces what an earlier start stored, so call it only while no trial or gaze rests on that."""
        if self.record.aois:
            with self._store.writing() as connection:
                connection.execute(delete(aois).filter_by(session_id=self._session.id))
        self.record.session = dataclasses.replace(self.record.session, geometry=geometry)
        self.record.aois = {block: layouts for block, layouts in by_block.items() if layouts}
        rows = (
            {"block": block, "layout": layout, "aoi": name, **box._asdict()}
            for block, layouts in by_block.items()
            for layout, boxes in layouts.items()
            for name, box in boxes.items()
        )
        change = session_change(self._session, geometry=dataclasses.asdict(geometry))
        self.writer.put(change, self._insert("aois", rows))

    def event(self, time_ms: float, name: str, /, **data: Any) -> None:
        self.record.events.append(event := Event(time_ms, name, data, self.block))
        self.writer.put(self._insert("events", [event._asdict()]))

    def comprehension(self, time_ms: float, question: int, answer: str, correct: bool) -> None:
        task = self._task_of(self._in_block)
        self.event(time_ms, "comprehension", task=task, question=question, answer=answer, correct=correct)

    @property
    def next_trial(self) -> int:
        """The number that `trial` will give."""
        return self._trial_counts[self._task_of(self._in_block)] + 1

    def trial(
        self,
        onset_ms: float,
        end_ms: float,
        data: dict[str, Any],
        *,
        timed_out: bool = False,
        training: bool = False,
        layout: int = 1,
        paid_points: int = 0,
        looks: Iterable[Look] = (),
    ) -> Trial:
        """`data` holds numbers, text, flags and None."""
        block, number = self._in_block, self.next_trial
        trial = Trial(block, number, onset_ms, end_ms, timed_out, training, layout, paid_points, data)
        own_looks = [look._replace(block=block, trial=number) for look in looks]
        self._trial_counts[self._task_of(block)] += 1
        self.record.trials.append(trial)
        self.record.looks += own_looks
        self.writer.put(
            self._insert("trials", [trial._asdict()]), self._insert("looks", map(Look._asdict, own_looks))
        )
        return trial

    def gaze(self, samples: Samples, source: str) -> None:
        if len(samples):
            chunk = {"source": source, "end_ms": float(samples["time_ms"][-1]), "samples": samples.tobytes()}
            self.writer.put(self._insert("gaze_chunks", [chunk | {"fields": fields_of(samples)}]))

    def answers(self, time_ms: float, values: Mapping[str, str | None], trial: int | None = None) -> None:
        given = [Answer(self._in_block, trial, item, value, time_ms) for item, value in values.items()]
        self.record.answers += given
        self.writer.put(self._insert("answers", map(Answer._asdict, given)))

    def game_started(self, time_ms: float, name: str) -> int:
        """Returns the game's position."""
        game = GameRecord(self._in_block, len(self.record.games) + 1, name, time_ms, 0, 0, GameLog())
        self.record.games.append(game)
        self.writer.put(self._insert("games", [_game_row(game)]))
        self.event(time_ms, "game_started", position=game.position)
        return game.position

    def game_resumed(self, time_ms: float, position: int) -> None:
        """Flags a game that was left unfinished before a resume."""
        game = self.record.games[position - 1]
        self.writer.put(self._game_change(game._replace(interruptions=game.interruptions + 1)))
        self.event(time_ms, "game_resumed", position=position)

    def game_progress(self, position: int, log: GameLog, paid_points: int = 0) -> None:
        """`log` holds the keys and checkpoints since the last call, and the totals so far."""
        first = self._key_counts[position]
        self._key_counts[position] += len(log.events)
        keys = (
            {"position": position, "number": n, **event._asdict()}
            for n, event in enumerate(log.events, first)
        )
        checks = ({"position": position, **check._asdict()} for check in log.checkpoints)
        totals = dataclasses.replace(log, events=[], checkpoints=[])
        change = self._game_change(
            self.record.games[position - 1]._replace(log=totals, paid_points=paid_points)
        )
        self.writer.put(self._insert("key_events", keys), self._insert("checkpoints", checks), change)

    @property
    def _in_block(self) -> str:
        assert self.block, "this is recorded only within a block"
        return self.block

    def _task_of(self, block: str) -> str:
        return self._session.protocol.blocks[block].task

    def _game_change(self, game: GameRecord) -> Write:
        self.record.games[game.position - 1] = game
        return Write(
            _UPDATE_GAME, [{"of_session": self._session.id, "at_position": game.position, **_game_row(game)}]
        )

    def _insert(self, table: str, rows: Iterable[dict[str, Any]]) -> Write:
        return Write(_INSERT[table], [{"session_id": self._session.id, **row} for row in rows])


def _game_row(game: GameRecord) -> dict[str, Any]:
    row, log = game._asdict(), game.log
    del row["log"]
    return row | {"ticks": log.ticks, "deaths": log.deaths, "digest": log.digest, "outcome": log.outcome}
