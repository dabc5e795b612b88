import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.trackers.check import check_tracker
from app.trackers.spec import TRACKER_KINDS, TrackerSpec, parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import GEOMETRY


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (" None ", TrackerSpec("none")),
        (
            "ASL:COM3?Layout=counter & baud=9600",
            TrackerSpec("asl", "COM3", {"layout": "counter", "baud": "9600"}),
        ),
        ("asl:socket://127.0.0.1:9", TrackerSpec("asl", "socket://127.0.0.1:9")),
        ("gazepoint", TrackerSpec("gazepoint", "127.0.0.1:4242")),
        ("gazepoint://localhost:1/", TrackerSpec("gazepoint", "localhost:1")),
        ("Tobii", TrackerSpec("tobii")),
        ("tobii:tet-tcp://127.0.0.1?rate=600", TrackerSpec("tobii", "tet-tcp://127.0.0.1", {"rate": "600"})),
        ("lsl:Взгляд 2", TrackerSpec("lsl", "Взгляд 2")),
    ],
)
def test_specs_as_people_type_them(text, spec):
    assert parse_spec(text) == spec


@given(st.sampled_from(list(TRACKER_KINDS)), st.text(":/?&= xyunit1", max_size=14))
def test_a_spec_is_refused_or_survives_being_stored(kind, rest):
    try:
        spec = parse_spec(f"{kind}:{rest}")
    except PlaylabError:
        return
    assert parse_spec(str(spec)) == spec


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("smi", "asl:PORT"),
        ("tobii?rate=fast", "number above 0"),
        ("asl", "asl:PORT"),
        ("mouse:1", "asl:PORT"),
        ("asl:COM3?speed=1", "baud="),
        ("asl:COM3?baud=fast", "number above 0"),
        ("asl:COM3?layout=x,x,y", "basic, counter"),
        ("gazepoint://127.0.0.1:port", "gazepoint://127.0.0.1:4242"),
        ("iohub:nothing", "eyelink"),
    ],
)
def test_a_mistake_names_its_remedy(text, remedy):
    with pytest.raises(PlaylabError, match=remedy):
        check_tracker(parse_spec(text), GEOMETRY)


def test_each_example_in_the_menu_is_a_spec_of_its_kind():
    assert [parse_spec(kind.example).kind for kind in TRACKER_KINDS.values()] == list(TRACKER_KINDS)


def test_a_pointer_is_never_stored_as_an_eye():
    assert [parse_spec(text).source for text in ("iohub:Mouse", "iohub:eyelink")] == ["mouse", "iohub"]
