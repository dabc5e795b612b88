"""A session's keys as one array a game, which is far quicker to read and to keep than a tuple an event."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, func, select

from experiment_protocols.tasks.platformer.log import KEY_EVENT_TYPES, GameLog, KeyEvent
from participants_db.schema.recordings import games, key_events
from participants_db.sessions import Session
from participants_db.store import Store

_ITS_KEYS = (key_events.c.session_id == games.c.session_id, key_events.c.position == games.c.position)
_GAMES = (
    select(
        select(func.count()).where(*_ITS_KEYS).scalar_subquery(),
        *games.c["position", "game", "started_ms", "interruptions", "ticks", "deaths", "digest", "outcome"],
    )
    .where(games.c.session_id == bindparam("session_id"))
    .order_by(games.c.position)
)
_KEYS = (
    select(*key_events.c[KeyEvent._fields])
    .filter_by(session_id=bindparam("session_id"))
    .order_by(*key_events.primary_key)
)


class GameKeys(NamedTuple):
    position: int
    game: str
    started_ms: float
    interruptions: int
    totals: GameLog  # without events or checkpoints
    keys: np.ndarray  # of KEY_EVENT_TYPES


def read_game_keys(store: Store, session: Session) -> list[GameKeys]:
    with store.reading() as connection:
        rows = connection.execute(_GAMES, {"session_id": session.id}).all()
        with connection.execute(_KEYS, {"session_id": session.id}) as result:
            keys = np.fromiter(result.cursor.fetchall(), KEY_EVENT_TYPES)
    by_game = np.split(keys, np.cumsum([row[0] for row in rows[:-1]], dtype=int))
    return [
        GameKeys._make((*row[1:5], GameLog([], [], *row[5:]), own))
        for row, own in zip(rows, by_game, strict=False)
    ]
