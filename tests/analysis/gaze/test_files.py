import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.gaze import files
from analysis.gaze.files import read_gaze
from analysis.gaze.tables import write_gaze_table
from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files import text as text_files
from tests.support.shared import public_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
NAN = np.nan


def block(eyes, *samples, kind="GAZE"):
    head = f"START\t1\t{eyes}\tSAMPLES\tEVENTS\nSAMPLES\t{kind}\t{eyes}\tRATE\t500.00\n"
    return head + "".join(f"{sample}\n" for sample in samples) + "END\t9\tSAMPLES\tEVENTS\n"


MONOCULAR = block("LEFT", "10\t  1.5\t  2.5\t 900.0\t...", "SFIX L   12", "12\t   .\t   .\t   0.0\t...")
BINOCULAR = block(
    "LEFT\tRIGHT",
    "20\t 1.0\t 2.0\t 9.0\t 3.0\t 6.0\t 7.0\t.....",
    "22\t .\t .\t 0.0\t 3.0\t 6.0\t 7.0\t.C...",
)
GAZEPOINT = "CNT\tTIME\tBPOGX\tBPOGY\tBPOGV\n1\t5.00001\t0.5\t-0.1\t1\n2\t5.01661\t0.4\t0.4\t0\n"
STUDIO = (
    "Timestamp\tGazePointXLeft\tGazePointYLeft\tValidityLeft\t"
    "GazePointXRight\tGazePointYRight\tValidityRight\tEvent\r\n"
    "2\t10,5\t20,5\t0\t11,5\t21,5\t0\t\r\n2\t\t\t\t\t\t\tImageStart\r\n"
    "22\t-1280\t-1024\t4\t11,5\t21,5\t0\t\r\n42\t-1280\t-1024\t4\t-1280\t-1024\t4\t\r\n"
)
SDK = (
    "Time\tLGazePos2dx\tLGazePos2dy\tLValidity\tRGazePos2dx\tRGazePos2dy\tRValidity\n"
    "1000\t-1.0\t-1.0\t4\t-1.0\t-1.0\t4\n4333\t0.1\t0.2\t0\t0.3\t0.4\t0\n"
)
TABLE = "time_ms,x_px,y_px\n0,1.5,2\n17,,\n33,0,0\n50,4,\n"
TABLE_ROWS = [(0, 1.5, 2), (17, NAN, NAN), (33, NAN, NAN), (50, NAN, NAN)]
CASES = {
    "one eye": (MONOCULAR, [(10, 1.5, 2.5), (12, NAN, NAN)]),
    "eyes change": (
        MONOCULAR + "3 lines of a message\n" + BINOCULAR,
        [(10, 2.5, 4.5), (12, NAN, NAN), (20, 2, 4), (22, 2, 4)],
    ),
    "remote mode": (
        block(
            "RIGHT\tHTARGET", "10\t 1.5\t 2.5\t 90.0\t 127.0\t... \t 4719.0\t 3232.0\t 570.1 ............."
        ),
        [(10, 1.5, 2.5)],
    ),
    "2 kHz": (
        block("LEFT", *(f"{stamp}\t1\t2\t3\t..." for stamp in (9, 10, 10, 11, 11, 12))),
        [(time, 1, 2) for time in (9.5, 10, 10.5, 11, 11.5, 12)],
    ),
    "origin in the centre": (
        "MSG\t1 GAZE_COORDS -500.00 250.00 500.00 -250.00\n" + block("LEFT", "10\t-100.0\t200.0\t9.0\t..."),
        [(10, 400, 50)],
    ),
    "bare samples": ("20\t 1.0\t 2.0\t 9.0\t 3.0\t 6.0\t 7.0\t.....\n", [(20, 2, 4)]),
    "Gazepoint": (GAZEPOINT, [(5000.01, 500, -50), (5016.61, NAN, NAN)]),
    "Gazepoint recalibrated": (
        GAZEPOINT + "3\t5.03321\t0.5\t0.5\t1\n4\t0.2\t0.5\t0.5\t1\n",
        [(5000.01, 500, -50), (5016.61, NAN, NAN), (5033.21, 500, 250), (5233.21, 500, 250)],
    ),
    "Tobii Studio": (STUDIO, [(2, 11, 21), (22, 11, 21), (42, NAN, NAN)]),
    "Tobii SDK": (SDK, [(1, NAN, NAN), (4.333, 200, 150)]),
    "gaze table": (TABLE, TABLE_ROWS),
    "from a spreadsheet": ("Pilot 3\n\nY px;Time ms;X px\n2;0;1,5\n;17;\n0;33;0\n\nNA;50;4\n", TABLE_ROWS),
}
SAVED_AS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "Windows": lambda text: text.replace("\r", "").replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("gaze") / "запис 1.txt"

    def read_content(content, screen_px=(1000, 500)):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_gaze(path, screen_px)

    return read_content


def rows(samples):
    return np.array(samples[["time_ms", "x_px", "y_px"]].tolist())


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_each_format_gives_its_samples(read, case, saved_as):
    text, expected = CASES[case]
    np.testing.assert_allclose(rows(read(SAVED_AS[saved_as](text))), expected, rtol=1e-6)


@pytest.mark.parametrize("characters", [1, 30, 100])
def test_an_eyelink_file_reads_the_same_in_any_chunks(read, monkeypatch, characters):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", characters)
    text, expected = CASES["eyes change"]
    np.testing.assert_allclose(rows(read(text)), expected)
    with pytest.raises(PlaylabError, match="line 15:"):
        read(text + block("LEFT", "30\t1.0"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("name,age\nAda,36\n", "no gaze format.*name,age"),
        (b"\x89PNG\r\n\x1a\n\x00\x1b", "no gaze format"),
        (b"SR_RESEARCH_1000FILE\n\x00\x81", "edf2asc"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-12], "damaged gzip"),
        (block("LEFT", "SFIX L 12"), "without samples"),
        (block("LEFT", "10\t1\t2\t3", kind="HREF"), "line 2: .*not screen positions"),
        (block("LEFT", "10\t1\t2\t3", "12\t1\tx\t3"), "line 4: .*damaged"),
        (block("LEFT\tRIGHT", "10\t1\t2\t3\t..."), "line 3: .*damaged"),
        (BINOCULAR + MONOCULAR, "line 8: the time goes from 22 to 10"),
        ("t,x_px,y_px\n1,2,3\n", "no column time_ms"),
        (TABLE + "50,1,1\n", "line 6: the time goes from 50 to 50"),
        (TABLE + ",1,1\n", "line 6: the time is missing"),
        (TABLE + "67,left,1\n", "line 6: x_px is 'left'"),
    ],
)
def test_a_refusal_names_its_cause(read, content, cause):
    with pytest.raises(PlaylabError, match=cause):
        read(content)


@pytest.mark.parametrize(("microseconds", "time_ms"), [("1966", 1.966), ("1,966", 2)])
def test_tobii_microseconds_count_only_if_they_match_the_milliseconds(read, microseconds, time_ms):
    header, row, *_ = STUDIO.splitlines()
    assert read(f"MicroSecondTimestamp\t{header}\n{microseconds}\t{row}\n")["time_ms"].tolist() == [time_ms]


def test_fractions_need_the_screen_size_and_pixels_do_not(read):
    with pytest.raises(PlaylabError, match="--screen-px"):
        read(GAZEPOINT, None)
    assert len(read(STUDIO, None)) == 3


def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_MB", 1)
    with pytest.raises(PlaylabError, match="limit of 1 MB"):
        read(gzip.compress(MONOCULAR.encode() + b"\n" * 2**21))


junk = st.sampled_from(
    [
        b"",
        b"\n",
        b"\t",
        b" ",
        b".",
        b",",
        b'"',
        b"-",
        b"\0",
        b"\xff",
        b"\x0b",
        b"nan",
        b"inf",
        b"e308",
        b"9" * 400,
    ]
) | st.binary(max_size=4)


@settings(max_examples=400)
@given(
    st.sampled_from([text for text, _ in CASES.values()]),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), junk), min_size=1, max_size=4),
)
def test_a_damaged_file_is_refused_or_gives_a_sound_table(read, text, edits):
    content = bytearray(text.encode())
    for share, length, replacement in edits:
        place = int(share * len(content))
        content[place : place + length] = replacement
    try:
        samples = read(bytes(content))
    except PlaylabError as error:
        assert "запис" in str(error)
        return
    assert (np.diff(samples["time_ms"]) > 0).all()
    assert (np.isfinite(samples["x_px"]) == ~np.isnan(samples["y_px"])).all()


@given(st.lists(st.tuples(st.floats(0.01, 1e9), st.floats(1, 4000, width=32) | st.just(NAN)), min_size=1))
def test_a_written_table_reads_back_unchanged(tmp_path_factory, values):
    samples = blank_samples(len(values))
    steps, samples["x_px"] = np.array(values).T
    samples["time_ms"], samples["y_px"] = np.cumsum(steps), -samples["x_px"]
    path = tmp_path_factory.mktemp("table") / "gaze.csv"
    write_gaze_table(path, samples)
    np.testing.assert_array_equal(rows(read_gaze(path)), rows(samples))


@pytest.mark.parametrize(
    ("name", "count", "lost", "first"),
    [
        ("eyelink_monocular_example.asc", 16, 0, (2154556, 138.1, 132.8)),
        ("eyelink_monocular_2khz_example.asc", 16, 0, (2154556.5, 138.1, 132.8)),
        ("eyelink_monocular_no_dummy_example.asc", 297, 69, (643197, NAN, NAN)),
        ("eyelink_binocular_example.asc", 368, 80, (1408660, 962.4, 540.15)),
        ("eyelinker_mono500.asc.gz", 1834, 0, (7196720, 512.8, 394.5)),
        ("eyelinker_bino250.asc.gz", 910, 0, (5402374, 515.5, 392.75)),
        ("gazepoint_opengaze_log.tsv", 313, 0, (3549642.09, 552.41, 369.06)),
        ("tobii_studio_decimal_comma.tsv", 693, 0, (1.966, 106.9333, 475.885)),
        ("tobii_tx300_sdk.tsv", 651, 9, (2619771.723, NAN, NAN)),
    ],
)
def test_the_public_files_read_whole(name, count, lost, first):
    samples = read_gaze(public_data(f"gaze-vendor/{name}"), (1000, 1000))
    assert (len(samples), np.isnan(samples["x_px"]).sum()) == (count, lost)
    np.testing.assert_allclose(rows(samples)[0], first, rtol=0, atol=1e-3)
