import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from experiment_protocols.equipment.gaze import SAMPLE, blank_samples
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.merging.merge import merge
from participants_db.recording.compaction import JOINED_BYTES, join_gaze
from participants_db.recording.recorder import Recorder
from participants_db.records import last_time_ms, read_gaze
from participants_db.schema.recordings import gaze_chunks
from participants_db.store import open_store

QUICK = load_protocol("quick")


def record(recorders, sizes):
    """In turns, so that the sessions' chunks interleave."""
    for start, size in zip(np.cumsum([0, *sizes]), sizes, strict=False):
        for place, recorder in enumerate(recorders):
            samples = blank_samples(size)
            samples["time_ms"], samples["x_px"] = start + np.arange(size), place
            recorder.gaze(samples, "asl")
            assert recorder.saved().wait(30)


@settings(max_examples=10)
@given(st.lists(st.sampled_from([1, 3, 100, 20_000]), min_size=1, max_size=12))
def test_joining_changes_no_sample_and_no_merge(tmp_path_factory, sizes):
    folder = tmp_path_factory.mktemp("join")
    with open_store(folder / "a.db", create=True) as store, open_store(folder / "b.db", create=True) as other:
        sessions = [enrol(store, Enrolment(QUICK, "participant")) for _ in range(2)]
        with Recorder(store, sessions[0]) as first, Recorder(store, sessions[1]) as second:
            record([first, second], sizes)
        merge(other, store)
        before = [read_gaze(store, session).samples.tobytes() for session in sessions]
        join_gaze(store, sessions[0])

        assert [read_gaze(store, session).samples.tobytes() for session in sessions] == before
        assert last_time_ms(store, sessions[0]) == sum(sizes) - 1
        with store.reading() as connection:
            chunks = connection.scalar(select(func.count()).where(gaze_chunks.c.session_id == sessions[0].id))
        assert chunks <= sum(sizes) * SAMPLE.itemsize // JOINED_BYTES + 1
        assert merge(store, other).unchanged == merge(other, store).unchanged == ["P001", "P002"]
