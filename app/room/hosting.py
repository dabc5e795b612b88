"""From `playlab host` to a running host, and what the experimenter is told afterwards."""

import asyncio
import gc
import sys
from contextlib import suppress
from functools import lru_cache

from filelock import Timeout

from app.room import managing
from app.room.host import Host
from app.room.link import Link, new_identity, stored_identity
from app.room.listening import address_for_link, is_loopback, listen, split_address
from experiment_protocols.errors import PlaylabError
from participants_db.payments import accounts
from participants_db.room.state import Room, editing_room, read_room
from participants_db.sessions import sessions_by_uid
from participants_db.storage.backup import back_up
from participants_db.store import Store

_SWITCH_INTERVAL_S = 0.0005  # by default the store's thread could keep a move waiting for 5 ms


def run_host(store: Store, address: str | None = None, notes: tuple[str, ...] = ()) -> None:
    """Hosts the store's open room until that ends, by default at the address that it had."""
    try:
        held = store.lock("host").acquire(timeout=1)
    except Timeout:
        raise PlaylabError(f"A host is running on {store} already. Use that one, or stop it first.") from None
    with held:
        if address:
            managing.check_address(store, address)
        with editing_room(store) as (room, _, _):
            room.listen = address or room.listen
        identity, (address, port) = stored_identity(store) or new_identity(), split_address(room.listen)
        with listen(address, port or identity.port) as listener:
            identity = identity._replace(port=(port := listener.getsockname()[1])).save(store)
            link = Link(address_for_link(address), port, identity.fingerprint, identity.secret)
            print(link, *_greeting(room, link), *notes, sep="\n", flush=True)
            sys.setswitchinterval(_SWITCH_INTERVAL_S)
            gc.freeze()
            # Windows' default loop would accept connections without asking the listener.
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(Host(store, identity, link, _say).run(listener))
        _print_summary(store)
        managing.forget_room(store)


def _greeting(room: Room, link: Link) -> list[str]:
    lines = ["At each station, run `playlab join` with this link. Keep it from participants."]
    if is_loopback(link.address):
        lines.append(
            "Only this computer can join. To open the room to the lab's network, add --listen ADDRESS."
        )
    if room.starts:
        lines.append(f"The room for {room.protocol} goes on where it stopped.")
    elif room.automatic:
        lines.append(f"{room.protocol} starts when {room.size} stations have joined.")
    return lines


@lru_cache(maxsize=256)
def _say(line: str) -> None:
    """Each line once. Nobody's game may depend on whether it is read."""
    with suppress(OSError):
        print(line, flush=True)


def _print_summary(store: Store) -> None:
    room = read_room(store)
    if not (room and room.starts):
        return
    for account in accounts(store, sessions_by_uid(store, list(room.starts))):
        session = account.session
        pay = f" Pay {session.protocol.payment.written(account.owed)}." if account.owed > 0 else ""
        seat, status = session.options["room"]["seat"], session.status.replace("_", " ")
        _say(f"Seat {seat}: {session.code}, {status}.{pay}")
    try:
        _say(f"Backed up to {back_up(store)}")
    except (PlaylabError, OSError) as error:
        print(f"playlab: The sessions are saved, but no backup was made: {error}", file=sys.stderr)
