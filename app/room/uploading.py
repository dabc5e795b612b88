"""Sending what a station has recorded to its host, however long ago that was."""

import asyncio
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from app.room.messages import Held, Upload
from experiment_protocols.errors import PlaylabError
from participants_db.preferences import recall, remember
from participants_db.room.transfer import Heading, adopt, held_rows, next_batch
from participants_db.sessions import Session, sessions_by_uid
from participants_db.store import Store

UPLOAD_EVERY_S = 1.0
_BETWEEN_BATCHES_S = 0.15  # while catching up; this keeps well within the host's limit


class Uploader:
    def __init__(self, store: Store, host: str) -> None:
        """`host` is the fingerprint. A session goes only to the host that enrolled it."""
        self.answers: asyncio.Queue[Held] = asyncio.Queue()
        self.wake = asyncio.Event()
        self._store, self._preference = store, f"room_unsent_{host}"
        self._unsent: list[str] = recall(store, self._preference) or []  # uids that the host may want more of
        self._sent_whole: dict[str, int] = {}  # by uid: how many runs had begun or ended by then
        self._running: str | None = None
        self.runs = 0  # rises whenever a session starts or ends

    @property
    def all_sent(self) -> bool:
        return not self._running and all(self._sent_whole.get(uid) == self.runs for uid in self._unsent)

    def follow(self, session: Session | None) -> None:
        self.runs += 1
        self._running = session.uid if session else None

    def adopt(self, row: dict[str, Any]) -> None:
        self._list([*self._unsent, row["uid"]])
        if row["status"] == "enrolled":  # if it has begun and is not here, this store has lost it
            adopt(self._store, row)

    async def run(self, send: Callable[[Upload], None]) -> None:
        """For as long as one connection lasts."""
        self.answers, self._sent_whole = asyncio.Queue(), {}
        copies: dict[str, HostsCopy] = {}
        while True:
            self.wake.clear()
            runs, behind = self.runs, False
            for uid in [
                uid for uid in self._unsent if uid == self._running or self._sent_whole.get(uid) != runs
            ]:
                found = [] if uid in copies else await asyncio.to_thread(sessions_by_uid, self._store, [uid])
                copies |= {session.uid: HostsCopy(self._store, session) for session in found}
                if uid not in copies or await self._bring_up_to_date(copies[uid], send):
                    self._sent_whole[uid] = runs
                else:
                    behind = True
            with suppress(TimeoutError):  # at random, lest all stations send at the same moment
                async with asyncio.timeout(
                    _BETWEEN_BATCHES_S if behind else UPLOAD_EVERY_S * random.uniform(0.6, 1)
                ):
                    await self.wake.wait()

    async def _bring_up_to_date(self, copy: "HostsCopy", send: Callable[[Upload], None]) -> bool:
        """Sends one batch, and returns whether the host then has everything."""
        uid = copy.session.uid
        upload, whole = await asyncio.to_thread(copy.next_upload, uid == self._running)
        if upload is None:
            return True
        send(upload)
        answer = await self.answers.get()
        if answer.closed:
            await asyncio.to_thread(self._list, [each for each in self._unsent if each != uid])
            return True
        await asyncio.to_thread(copy.take, answer)
        return whole if answer.stored else await self._bring_up_to_date(copy, send)

    def _list(self, uids: list[str]) -> None:
        if (uids := list(dict.fromkeys(uids))) != self._unsent:
            self._unsent = uids
            remember(self._store, self._preference, uids)


class HostsCopy:
    """What the host is known to hold of one session."""

    def __init__(self, store: Store, session: Session) -> None:
        self.session, self._store = session, store
        self._held: dict[str, int] | None = None
        self._heading: Heading | None = None
        self._after: tuple[dict[str, int], Heading | None] = {}, None  # once the last batch is stored

    def next_upload(self, running: bool) -> tuple[Upload | None, bool]:
        if self._held is None:
            return Upload(uid=self.session.uid), False
        batch, whole = next_batch(self._store, self.session, self._held)
        heading = batch.heading
        assert heading
        if heading.progress == "running" and not running:
            heading.progress = "interrupted"
        self._after = (
            {name: held + len(batch.rows.get(name, ())) for name, held in self._held.items()},
            heading,
        )
        if before := self._heading:
            changed = {name: rows for name, rows in heading.tables.items() if rows != before.tables[name]}
            batch.heading = None if heading == before else heading.model_copy(update={"tables": changed})
        return Upload(uid=self.session.uid, batch=batch) if batch.rows or batch.heading else None, whole

    def take(self, answer: Held) -> None:
        if answer.rows is None:
            self._held, self._heading = self._after
            return
        with self._store.reading() as connection:
            own = held_rows(connection, self.session)
        if any(answer.rows[name] > count for name, count in own.items()):
            raise PlaylabError(
                f"The host holds more of {self.session.code} than this station, whose store must have been "
                "set back. Go on without this seat, and join with a new store."
            )
        self._held, self._heading = answer.rows, None
