"""What a host refuses, while two stations play on. All of it stays within the test's own namespaces."""

import asyncio
import json
import socket
import ssl
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from app.cli.main import main
from app.room import listening, managing
from app.room.link import Link, client_context
from app.room.messages import MAX_MESSAGE_BYTES, VERSION
from app.room.seats import read_seats
from app.session.status import status_file
from participants_db.records import read_record
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.console import running_console
from tests.support.display import wait_for
from tests.support.network import HOST, lab_network
from tests.support.protocols import among_people, protocol_file
from tests.support.room import check_stores, most_trials, trial_room

ESTABLISHED = "01"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("safety")
    changes = among_people("fixed", supergames=10, supergame_rounds=200, feedback_s=5)
    with lab_network() as network, trial_room(folder, network) as room:
        room.open(protocol_file(folder, None, **changes), 2, "--pilot", "--skip-intro").add_bots(2)
        room.await_trials(1)
        yield room
        with open_store(room.db, write=True) as store:
            managing.close_room(store)
        for program in (room.host, *room.bots):
            program.ended()
        check_stores(room.db, [bot.db for bot in room.bots])


@pytest.fixture
def link(room):
    """From a third computer. Afterwards the game must be going on, over the connections that it had."""

    def connections():
        tables = (Path(f"/proc/{bot.process.pid}/net/tcp").read_text().splitlines() for bot in room.bots)
        return [[row[1] for row in map(str.split, table) if row[3] == ESTABLISHED] for table in tables]

    before = connections()
    with room.network.inside(5):
        yield Link.parse(room.link)
    room.await_trials(most_trials(room.bots[0].db) + 1, room.bots[0].db)
    assert connections() == before and all(before)


class Client:
    """The library's own blocking client reads and writes TLS on two threads, which can crash Python."""

    def __init__(self, link):
        async def opened():
            return await connect(f"wss://{link.place}/", ssl=client_context(), proxy=None, close_timeout=1)

        self._runner = asyncio.Runner()
        self._socket = self._runner.run(opened())

    def send(self, text):
        self._runner.run(self._socket.send(text))

    def pong(self):
        self._runner.run(self._socket.pong())

    def recv(self, seconds):
        return self._runner.run(asyncio.wait_for(self._socket.recv(), seconds))

    def close(self):
        with self._runner:
            self._runner.run(self._socket.close())


@contextmanager
def station(link, token, **changes):
    """A connection that has said hello, with its first answer."""
    with closing(Client(link)) as own:
        own.send(json.dumps({"secret": link.secret, "version": VERSION, "token": token} | changes))
        yield own, json.loads(own.recv(10))


def last_words(connection):
    """The reason with which the host ends it."""
    try:
        while (message := json.loads(connection.recv(10)))["type"] != "refused":
            pass
    except ConnectionClosed as closed:
        return closed.rcvd.reason
    return message["text"]


def join(link, tmp_path, capsys):
    assert main(["join", str(link), "--bot", "--db", str(tmp_path / "own.db")]) == 1
    return capsys.readouterr().err


def test_a_wrong_link_another_version_and_a_full_room_are_refused(link, tmp_path, capsys, monkeypatch):
    assert "not a join link" in join(str(link)[:-1], tmp_path, capsys)
    assert "not this host's" in join(link._replace(secret="0" * 28), tmp_path, capsys)
    assert f"not that of the host at {link.place}" in join(
        link._replace(fingerprint="0" * 32), tmp_path, capsys
    )
    assert "room is full" in join(f" '{str(link).upper()}' \n", tmp_path, capsys)
    monkeypatch.setattr("app.room.station.NEW_HOST_WAIT_S", 0.2)
    assert "No host answers" in join(link._replace(port=link.port + 1), tmp_path, capsys)
    monkeypatch.setattr("app.room.station.NEW_HOST_WAIT_S", 30)
    monkeypatch.setattr("app.room.station.VERSION", "9.0")
    assert f"runs Playlab {VERSION}, and this station 9.0" in join(link, tmp_path, capsys)


def test_nothing_is_said_in_the_clear_or_before_the_secret(link):
    with socket.create_connection((link.address, link.port), 10) as plain, suppress(ConnectionError):
        plain.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b"HTTP" not in plain.recv(1000)
    old = client_context()
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_2
    with socket.create_connection((link.address, link.port), 10) as plain, pytest.raises(OSError):
        old.wrap_socket(plain)
    for first, answer in (('{"type": "probe", "sent_s": 1}', "playlab join"), ("x" * 20_000, "too large")):
        with closing(Client(link)) as own:
            own.send(first)
            assert answer in last_words(own)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [("oversized", "exceeds limit"), ("flood", "too many"), ("pings", "too many"), ("nested", "cannot read")],
)
def test_too_much_or_nonsense_ends_that_connection_and_bars_it(link, kind, answer):
    with station(link, kind) as (own, orders):
        assert orders["uid"] is None
        with suppress(ConnectionClosed):
            if kind in ("oversized", "nested"):
                own.send("[" * (MAX_MESSAGE_BYTES + 1 if kind == "oversized" else 100_000))
            for _ in range(3000 * (kind in ("flood", "pings"))):
                own.send('{"type": "report"}') if kind == "flood" else own.pong()
        assert answer in last_words(own)

    def barred():
        with station(link, kind) as (_, first):
            return "Try again soon" in first.get("text", "")

    wait_for(barred, "the bar", 8, 0.3)


def test_a_flood_of_connections_is_dropped(room):
    link = Link.parse(room.link)
    with room.network.inside(6), ExitStack() as held:
        many = [
            held.enter_context(socket.create_connection((link.address, link.port), 10)) for _ in range(200)
        ]
        many[-1].settimeout(4)
        assert many[-1].recv(1) == b"" and len(many) > listening.MAX_OPEN_EACH
        with room.network.inside(5), station(link, "elsewhere") as (_, orders):
            assert orders["type"] == "orders"


def test_a_station_can_neither_read_nor_change_another_seat(room, link):
    with open_store(room.db) as store:
        victim = list_sessions(store)[0]
        event = [0.0, "planted", {}, None]
        held = {"events": len(read_record(store, victim).events)}
        with station(link, "curious", number=1) as (own, orders):
            for round in range(most_trials(room.db) + 20):
                own.send(
                    json.dumps(
                        {"type": "move", "uid": victim.uid, "block": "dilemma", "round": round, "move": "C"}
                    )
                )
            own.send(json.dumps({"type": "report", "uid": victim.uid}))
            own.send(json.dumps({"type": "report", "uid": "../../host"}))
            own.send(
                json.dumps(
                    {
                        "type": "upload",
                        "uid": victim.uid,
                        "batch": {"held": held, "rows": {"events": [event]}},
                    }
                )
            )
            answer = json.loads(own.recv(10))
            time.sleep(0.3)
            assert status_file(store, victim.uid).exists()
        assert orders["seat"] > 2 and victim.uid not in json.dumps(orders)
        assert answer == {"type": "held", "uid": victim.uid, "stored": False, "rows": None, "closed": True}
        assert not read_record(store, victim).named("planted")
        assert not any(seat.problem for seat in read_seats(store).seats)


def test_a_copy_of_a_stations_store_cannot_take_its_seat(room, link, tmp_path, capsys):
    assert main(["backup", "--db", str(room.bots[0].db), "--out", str(tmp_path)]) == 0
    next(tmp_path.glob("*.db")).rename(tmp_path / "own.db")
    assert "using a copy of this station's store" in join(link, tmp_path, capsys)
    assert main(["join", "--bot", "--db", str(room.bots[0].db)]) == 1
    assert main(["join", str(link), "--bot", "--db", str(room.db)]) == 1
    assert "host's own store" in capsys.readouterr().err.splitlines()[-1]


def test_only_a_host_that_was_opened_can_be_reached_and_never_its_console(room, tmp_path, capsys):
    with trial_room(tmp_path) as closed, ExitStack() as stack:
        with room.network.inside("host"):
            link = Link.parse(closed.open("quick", 1).link)
            console = stack.enter_context(running_console(room.db))
            assert "for pilots only" in join(link, tmp_path, capsys)
            with station(link, "unmeasured") as (_, answer):
                assert "Nobody has confirmed" in answer["text"]
        assert link.address == "127.0.0.1"
        for port in (link.port, int(console.root.split(":")[2].split("/")[0])):
            with room.network.inside(5), pytest.raises(ConnectionRefusedError):
                socket.create_connection((HOST, port), 10)
