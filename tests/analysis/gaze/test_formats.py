"""Constructed files with each program's columns. All hold one simulated recording, so all must agree."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.gaze.files import ReadOptions, read_gaze
from analysis.gaze.formats import recording
from analysis.gaze.tables import write_gaze_table
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files import tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SCREEN = (1000, 500)
# 100 Hz. The eyes rest at 240,100 and 260,100, with pupils of 3.125 and 3.375. One is lost, and then both.
SEEN = [(True, True)] * 8 + [(False, True)] * 2 + [(False, False)] * 2
EYES = ((240, 3.125), (260, 3.375))


def table(header, time, found, lost, event=None, above="", below=""):
    """Cells are separated by `|`. `event` is a row for the time of the fourth sample."""
    lines = [header]
    for row, seen in enumerate(SEEN):
        clock = {"ms": 10 * row, "us": 10_000 * row, "s": row / 100, "tick": 10**9 + 100_000 * row}
        eyes = [
            (found if is_seen else lost).format(x=x, fraction=x / 1000, centred=x - 500, pupil=pupil)
            for is_seen, (x, pupil) in zip(seen, EYES, strict=True)
        ]
        lines.append("|".join([time.format(**clock), *eyes]))
        if event and row == 3:
            lines.append(event)
    return (above + "\n".join(lines) + "\n" + below).replace("|", "\t")


def both(left, right, names):
    return f"{names.replace('*', left)}|{names.replace('*', right)}"


def pro_lab(time_name, time, px="", mm=""):
    eye = f"Gaze point * X{px}|Gaze point * Y{px}|Pupil diameter *{mm}|Validity *"
    header = (
        f"{time_name}|Sensor|Participant name|Gaze point X{px}|Gaze point Y{px}|{both('left', 'right', eye)}"
    )
    start = f"{time}|Eye Tracker|P1|9|9"
    event = time.format(ms=30, us=30_000) + "|Mouse|P1"
    return table(header, start, "{x}|100|{pupil}|Valid", "|||Invalid", event).replace(".", ",")


TOBII = both("Left", "Right", "GazePointX*|GazePointY*|Validity*|Pupil*")
PSYCHOPY = table(
    f"TimeStamp|Event|{TOBII}",
    "{ms}|",
    "{centred}|150|1|{pupil}",
    "nan|nan|0|nan",
    "30|go|0|0|1|3|0|0|1|3",
    above="Recording resolution:|1000 x 500\nEvent recording mode:|Embedded\n\nSession Start\n",
    below="Session End\n",
)
SDK_EYE = "*_gaze_point_on_display_area|*_gaze_point_validity|*_pupil_diameter"
FILES = {
    "Pro Lab's": pro_lab("Recording timestamp", "{us}"),
    "Pro Lab's format": pro_lab("Recording timestamp", "{ms}"),
    "Tobii Pro Lab": pro_lab("Recording timestamp [μs]", "{us}", " [DACS px]", " [mm]"),
    "Studio 3": table(
        "RecordingTimestamp|StudioEvent|"
        + both("Left", "Right", "GazePoint*X (ADCSpx)|GazePoint*Y (ADCSpx)|Pupil*|Validity*"),
        "{ms}|",
        "{x}|100|{pupil}|0",
        "|||4",
        "30|ImageStart",
    ),
    "Studio 2": table(f"Timestamp|Number|{TOBII}", "{ms}|1", "{x}|100|0|{pupil}", "-1280|-1024|4|-1"),
    "Pro SDK": table(
        f"system_time_stamp|{both('left', 'right', SDK_EYE)}",
        "{us}",
        "({fraction}, 0.2)|1|{pupil}",
        "(nan, nan)|0|nan",
    ),
    "Tobii Pro SDK": table(
        "device_time_stamp|"
        + both("left", "right", SDK_EYE.replace("area", "area_x|*_gaze_point_on_display_area_y")),
        "{us}",
        "{fraction}|0.2|True|{pupil}",
        "||False|",
    ),
    "Gazepoint": table(
        "TIME(2024/01/15 09:00:00.000)|TIMETICK(f=10000000)|" + both("L", "R", "*POGX|*POGY|*POGV|*PD|*PV"),
        "{s}|{tick}",
        "{fraction}|0.2|1|{pupil}|1",
        "0.9|0.9|0|20|0",
    ),
    "PyGaze's Tobii": table(
        f"TimeStamp|Event|{TOBII.replace('Pupil', 'PupilSize')}",
        "{ms}|",
        "{x}|100|1|{pupil}",
        "-1|-1|0|-1",
        "30.5|start_trial\npygaze calibration report start",
        above="pygaze initiation report start\n",
    ),
    "older Tobii": table(
        f"TimeStamp|{TOBII.replace('Pupil', 'PupilSize')}", "{ms}", "{x}|100|0|{pupil}", "-1|-1|4|-1"
    ),
    "PsychoPy": "PsychoPy units:\tpix\n" + PSYCHOPY,
    "EyeTribe": table(
        "timestamp|time|state|rawx|rawy|avgx|psize|" + both("L", "R", "*rawx|*rawy|*psize"),
        "2024-01-15 09:00:00.000|{ms}|7|9|9|9|0",
        "{x}|100|{pupil}",
        "0.0|0.0|0.0",
        "MSG|2024-01-15 09:00:00.000|30|start_trial",
    ),
    "SMI's": table(
        "Time|Type|Trial|" + both("L", "R", "* POR X [px]|* POR Y [px]|* Mapped Diameter [mm]"),
        "{us}|SMP|1",
        "{x}|100|{pupil}",
        "0.00|0.00|0.00",
        "30000|MSG|1|# Message: a.jpg",
        above="## [iView]\n## Sample Rate:|100\n##\n",
    ),
    "BeGaze": table(
        "RecordingTime [ms]|Category Group|"
        + both("Left", "Right", "Point of Regard * X [px]|Point of Regard * Y [px]|Pupil Diameter * [mm]"),
        "{ms}|Eye",
        "{x}|100|{pupil}",
        "0.0000|0.0000|-",
        "30|Information|-|-|-|-|-|-",
    ),
    "EyeLink": table("START|0|LEFT|RIGHT|SAMPLES", "{ms}", "{x}|100|{pupil}", ".|.|0.0", "MSG|30 x_px y_px"),
}
OTHER = table("t|" + both("l", "r", "*x|*y|*p|*ok"), "{s}", "{fraction}|0.8|{pupil}|0", "0.9|0.9|9|7")
NAMED = {"time": "t", "x": ["lx", "rx"], "y": ["ly", "ry"], "time_unit": "s", "origin": "bottom-left"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "recording.txt"

    def read_text(text, notes=None, **options):
        path.write_text(text, encoding="utf-8")
        return read_gaze(path, SCREEN, ReadOptions(**options), ([] if notes is None else notes).append)

    return read_text


def assert_is_the_recording(samples):
    left, right = np.where(SEEN, 1, np.nan).T
    np.testing.assert_allclose(samples["time_ms"], 10 * np.arange(12))
    expected = {"x_px": 250 * right, "y_px": 100 * right, "pupil": 3.25 * right}
    for name, seen, (x, pupil) in zip(("left", "right"), (left, right), EYES, strict=True):
        expected |= {f"{name}_x_px": x * seen, f"{name}_y_px": 100 * seen, f"{name}_pupil": pupil * seen}
    for name, values in expected.items():
        np.testing.assert_allclose(samples[name], values, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("in_parts", [False, True])
def test_every_format_gives_both_eyes_and_a_point_that_does_not_jump(read, monkeypatch, name, in_parts):
    if in_parts:
        monkeypatch.setattr(tables, "BATCH_CELLS", 40)
        monkeypatch.setattr(recording, "CHUNK_SAMPLES", 3)
    notes = []
    assert_is_the_recording(read(FILES[name], notes))
    assert name in notes[0]


def test_a_converted_table_keeps_both_eyes(read, tmp_path):
    write_gaze_table(tmp_path / "gaze.csv", read(FILES["Studio 3"]))
    assert_is_the_recording(read_gaze(tmp_path / "gaze.csv"))


def test_rows_that_are_not_samples_are_named(read):
    notes = []
    read(FILES["PyGaze's Tobii"], notes)
    assert notes[1:] == ["Left out above the header: line 1.", "Left out as events or messages: lines 7-8."]


def test_named_columns_are_read_as_described(read):
    eyes = {"pupil": ["lp", "rp"], "valid": ["lok", "rok"], "valid_code": [0]}
    assert_is_the_recording(read(OTHER, **NAMED, **eyes, position_unit="fraction"))
    assert_is_the_recording(read(PSYCHOPY, position_unit="px"))


@pytest.mark.parametrize(
    ("unit", "origin", "x", "y", "expected"),
    [
        ("px", "centre-up", 0, 0, (500, 250)),
        ("px", "centre-down", -1, -1, (499, 249)),
        ("px", "bottom-left", 100, 100, (100, 400)),
        ("px", "bottom-left", 0, 0, (np.nan, np.nan)),
        ("px", "centre-up", -999, -999, (np.nan, np.nan)),
        ("norm", "centre-up", 0.5, 0.5, (750, 125)),
        ("height", "centre-up", 0.5, 0.25, (750, 125)),
        ("cm", "centre-up", 10, 5, (750, 125)),
        ("mm", "top-left", 100, 50, (250, 125)),
        ("deg", "centre-up", 10, 0, (718.166, 250)),
        ("angle", "centre-up", 10, 0, (720.409, 250)),
    ],
)
def test_each_unit_and_origin(read, unit, origin, x, y, expected):
    screen = {"screen_cm": (40, 20), "distance_cm": 50}
    columns = {"time": "t", "x": ["a"], "y": ["b"], "time_unit": "ns", "lost_value": -999}
    [sample] = read(f"t,a,b\n2e6,{x},{y}\n", **columns, **screen, position_unit=unit, origin=origin)
    np.testing.assert_allclose([sample["time_ms"], sample["x_px"], sample["y_px"]], [2, *expected], rtol=1e-6)


def studio(found, lost):
    return table(f"Timestamp|{TOBII}", "{ms}", found, lost)


TWO_PEOPLE = FILES["Pro Lab's"] + FILES["Pro Lab's"].partition("\n")[2].replace("P1", "P2")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (studio("{x}|100|1|3", "-1|-1|0|-1"), {}, "line 2, does not fit Tobii Studio.*validity 1"),
        (studio("{centred}|150|0|3", "||4|"), {}, "origin is not at the screen's top left"),
        (studio("{fraction}|0.2|0|3", "-1|-1|4|-1"), {}, "not pixels"),
        (studio("{x}|100|0|3", "||7|"), {}, "line 10, .*ValidityLeft is 7"),
        (FILES["PyGaze's Tobii"].replace("\t1\t3", "\t0\t3"), {}, "call every one of them lost"),
        (FILES["PyGaze's Tobii"].replace("\t0\t-1", "\t4\t-1"), {}, "codes are 0, 1"),
        (PSYCHOPY, {}, "PsychoPy.*Add --position-unit"),
        (PSYCHOPY.partition("Start\n")[2], {}, "PsychoPy.*Add --position-unit"),
        (PSYCHOPY, {"position_unit": "height"}, "far off the screen"),
        (PSYCHOPY, {"position_unit": "deg"}, "--screen-cm 53x30 --distance-cm"),
        (FILES["Pro SDK"].replace("(0.", "("), {}, "far off the screen"),
        (FILES["Studio 3"].replace("ADCSpx", "MCSpx"), {}, r"no column GazePointX \(ADCSpx\)"),
        (FILES["Pro Lab's"].replace("Sensor", "Gaze point 3D X"), {}, "glasses"),
        (FILES["SMI's"].replace("0000\tSMP", "0\tSMP"), {}, "rows a second"),
        ("TIME,BPOGX,BPOGY,BPOGV\n0.3,0.1,0.1,1\n0.6,0.2,0.2,1\n0.9,0.3,0.3,1\n", {}, "fixations and not"),
        (studio("{x}|100|0|3", "||4|").replace("240", "1,040", 1), {}, "'1,040', which could be 1040"),
        ("TIME,BPOGX,BPOGY\n0.3,0.1,0.1\n", {}, "no column BPOGV"),
        ("MSG\t1 hello\n9000\tSMP\t1\t5.5\t6.5\n", {}, "no gaze format"),
        (TWO_PEOPLE, {}, 'several recordings.*--where "Participant name=P1"'),
        (TWO_PEOPLE, {"where": {"Participant name": "P3"}}, "no row that --where"),
        (FILES["EyeLink"], {"origin": "centre-up"}, "states its units"),
        (OTHER, {}, "no gaze format(?s:.*)--time, --x and --y"),
        (OTHER, NAMED, "also give --position-unit"),
        (OTHER, NAMED | {"position_unit": "px"}, "not pixels"),
        (OTHER, NAMED | {"position_unit": "fraction", "time_unit": "ms"}, "another unit"),
        (OTHER, NAMED | {"position_unit": "fraction", "y": ["ly"]}, "each twice"),
        (OTHER, NAMED | {"position_unit": "fraction", "time": "clock"}, "no column 'clock'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(read, text, options, cause):
    with pytest.raises(PlaylabError, match=cause):
        read(text, **options)


def test_one_recording_of_an_export_can_be_chosen(read):
    assert_is_the_recording(read(TWO_PEOPLE, where={"Participant name": "P2"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "TIME(2024/01/15),TIMETICK(f=10000000),BPOGX,BPOGY,BPOGV\n"
            "5.0,100000,0.5,0.5,1\n5.01,200000,0.5,0.5,1\n0.0,900000,0.5,0.5,1\n",
            [5000, 5010, 5080],
        ),
        (
            "Recording timestamp,Eyetracker timestamp,Gaze point X,Gaze point Y\n"
            "7,90000,5,5\n8,90833,5,5\n8,91667,5,5\n",
            [7, 7.833, 8.667],
        ),
    ],
)
def test_a_second_clock_stands_in_where_the_first_restarts_or_repeats(read, text, expected):
    np.testing.assert_allclose(read(text)["time_ms"], expected)


def test_gazepoints_own_point_stands_unless_one_eye_is_lost(read):
    rows = ["0,.3,.5,1,.2,.5,1,.4,.5,1", "0.01,.4,.5,1,0,0,0,.4,.5,1", "0.02,.4,.5,0,0,0,0,.4,.5,1"]
    samples = read("\n".join(["TIME,BPOGX,BPOGY,BPOGV,LPOGX,LPOGY,LPOGV,RPOGX,RPOGY,RPOGV", *rows]))
    np.testing.assert_allclose(samples["x_px"], [300, 300, np.nan])


@settings(max_examples=150)
@given(
    st.sampled_from(list(FILES.values())),
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 9), st.sampled_from(["", *'\t\n"#,-(', "nan", "inf", "e308"])
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_a_damaged_export_is_refused_or_gives_sound_samples(read, text, edits):
    for share, length, replacement in edits:
        place = int(share * len(text))
        text = text[:place] + replacement + text[place + length :]
    try:
        samples = read(text)
    except PlaylabError as error:
        assert "recording.txt" in str(error)
        return
    assert (np.diff(samples["time_ms"]) > 0).all()
    assert (np.isfinite(samples["x_px"]) == ~np.isnan(samples["y_px"])).all()
