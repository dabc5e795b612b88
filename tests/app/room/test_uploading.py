"""A station's recording on its way into the host's store, without a network."""

import random

import pytest

from app.room.gathering import Copies
from app.room.messages import Upload
from app.room.uploading import HostsCopy
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.merging.merge import merge
from participants_db.room import transfer
from participants_db.sessions import find_session, sessions_by_uid
from participants_db.store import open_store
from tests.support.room import contents
from tests.support.stations import enrolled, play, quick


@pytest.fixture
def stores(tmp_path):
    """The station has a P001 of its own from earlier."""
    with (
        open_store(tmp_path / "host.db", create=True) as host,
        open_store(tmp_path / "own.db", create=True) as own,
    ):
        earlier = enrolled(own)
        session = enrol(host, Enrolment(quick(), "participant", options={"room": {"station": "s"}}))
        transfer.adopt(own, transfer.session_row(host, session.uid))
        [local] = sessions_by_uid(own, [session.uid])
        assert earlier.code == session.code != local.code
        yield host, own, local


def catch_up(host, own, session, rng):
    """A third of the batches, and of the answers, are lost; each loss makes a new connection."""
    copies, copy = Copies(host), HostsCopy(own, session)
    while (upload := copy.next_upload(running=False)[0]) is not None:
        upload = Upload.model_validate_json(upload.model_dump_json())
        if rng.random() < 0.7 and (answer := copies.take("s", upload)) and rng.random() < 0.7:
            if answer.closed:
                break
            copy.take(answer)
            if upload.batch and upload.batch.rows:
                assert not copies.take("s", upload).stored
        else:
            copy = HostsCopy(own, session)
    copies.close()


@pytest.mark.parametrize("seed", range(2))
def test_small_lost_and_repeated_batches_give_the_same_recording(stores, monkeypatch, seed):
    (host, own, session), rng = stores, random.Random(seed)
    monkeypatch.setattr(transfer, "BATCH_BYTES", 3000)
    for until_trial in (2, None):
        session = play(own, session.code, until_trial)
        catch_up(host, own, session, rng)
        assert contents(host, find_session(host, "P001")) == contents(own, session)
    assert session.progress == "finished" and merge(host, own).unchanged == ["P001"]


def test_a_station_whose_store_was_set_back_sends_nothing(stores):
    host, own, session = stores
    play(host, "P001", 2)
    copy = HostsCopy(own, session)
    with pytest.raises(PlaylabError, match="set back"):
        copy.take(Copies(host).take("s", copy.next_upload(running=False)[0]))


@pytest.mark.parametrize(
    "rows",
    [
        {"payments": [[1]]},
        {"events": [[0.0, "x", [], None]]},
        {"events": [[0.0, "x", {}, "elsewhere"]]},
        {"events": [[0.0, "x", {}, None]], "gaze_chunks": [["eye", 0.0, "AAAA", "time_ms:<f8"]]},
    ],
)
def test_what_is_no_recording_is_refused_whole(stores, rows):
    host, _, session = stores
    before = contents(host, find_session(host, "P001"))
    with pytest.raises(ValueError):
        Copies(host).take("s", Upload(uid=session.uid, batch={"held": dict.fromkeys(rows, 0), "rows": rows}))
    assert contents(host, find_session(host, "P001")) == before
