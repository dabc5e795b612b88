"""The gaze formats with a header row that Playlab recognises, and what sets each apart."""

import re
from collections.abc import Iterator
from dataclasses import replace

from analysis.gaze.formats.columns import EyeColumns, HeaderRow, TableFormat, ValidityCodes
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.header import Column, column_names
from experiment_protocols.files.tables import TableFile

MS, US, SECONDS = 1.0, 0.001, 1000.0
TOBII_CODES = ValidityCodes(valid=(0, 1), lost=(4, 3, 2))
PSYCHOPY_UNITS = {"pix": "px", "norm": "norm", "height": "height", "cm": "cm", "deg": "deg"}


def _eyes(left: str, right: str, *columns: Column) -> tuple[EyeColumns, EyeColumns]:
    """Each eye's columns, from names with `{}` in the place of the eye."""
    first, second = (
        EyeColumns(*(tuple(name.format(eye) for name in column_names(column)) for column in columns))
        for eye in (left, right)
    )
    return first, second


def _pro_lab(name: str, unit: str = "DACS px") -> tuple[str, str]:
    """Units in the names are an option of the export."""
    return f"{name} [{unit}]", name


GAZE_TABLE = TableFormat(
    "a gaze table",
    lambda header: header.has(("x_px", "left_x_px", "right_x_px")),
    {"time_ms": MS},
    EyeColumns("x_px", "y_px", pupil="pupil"),
    *_eyes("left", "right", "{}_x_px", "{}_y_px", (), "{}_pupil"),
    check_origin=False,
    check_rate=False,
    keep_point=True,
    from_tracker=False,
)
GAZEPOINT = TableFormat(
    "Gazepoint's format",
    lambda header: header.has(("BPOGX", "LPOGX", "RPOGX", "FPOGX")),
    {"TIME": SECONDS},
    EyeColumns("BPOGX", "BPOGY", "BPOGV"),
    *_eyes("L", "R", "{}POGX", "{}POGY", "{}POGV", "{}PD", "{}PV"),
    unit="fraction",
    second_clock={"TIMETICK(f=10000000)": 1e-4},
    needs_validity=True,
    clock_restarts=True,
)
TOBII_STUDIO_3 = TableFormat(
    "Tobii Studio 3's format",
    lambda header: any(re.fullmatch(r"GazePoint\w+ ?\((ADCS|MCS)px\)", cell, re.I) for cell in header.cells),
    {"RecordingTimestamp": MS, "EyeTrackerTimestamp": US},
    EyeColumns("GazePointX (ADCSpx)", "GazePointY (ADCSpx)"),
    *_eyes("Left", "Right", "GazePoint{}X (ADCSpx)", "GazePoint{}Y (ADCSpx)", "Validity{}", "Pupil{}"),
    codes=TOBII_CODES,
    second_clock={"EyeTrackerTimestamp": US},
    sample_rows={"ValidityLeft": ".+", "EyeTrackerTimestamp": ".+", "StudioEvent": ""},
    recording=("ParticipantName", "RecordingName"),
)
TOBII_PRO_LAB = TableFormat(
    "Tobii Pro Lab's format",
    lambda header: any(
        re.match(r"Gaze[ ._]point[ ._]((left|right)[ ._])?X", cell, re.I) for cell in header.cells
    ),
    {
        "Recording timestamp [ms]": MS,
        "Recording timestamp [μs]": US,
        "Recording timestamp [us]": US,
        "Recording timestamp": None,
        **dict.fromkeys(_pro_lab("Eyetracker timestamp", "μs"), US),
    },
    EyeColumns(_pro_lab("Gaze point X"), _pro_lab("Gaze point Y")),
    *_eyes(
        "left",
        "right",
        _pro_lab("Gaze point {} X"),
        _pro_lab("Gaze point {} Y"),
        "Validity {}",
        _pro_lab("Pupil diameter {}", "mm"),
    ),
    codes=TOBII_CODES,
    second_clock=dict.fromkeys(_pro_lab("Eyetracker timestamp", "μs"), US),
    sample_rows={"Sensor": r"Eye\W*Tracker", "Validity left": ".+", "Event": ""},
    recording=("Participant name", "Recording name"),
)
TOBII_PRO_SDK = TableFormat(
    "the Tobii Pro SDK's format",
    lambda header: any("gaze_point_on_display_area" in cell.lower() for cell in header.cells),
    {"system_time_stamp": US, "device_time_stamp": US},
    EyeColumns(),
    *_eyes(
        "left",
        "right",
        ("{}_gaze_point_on_display_area_x", "{}_gaze_point_on_display_area"),
        ("{}_gaze_point_on_display_area_y", "{}_gaze_point_on_display_area"),
        ("{}_gaze_point_validity", "{}_gaze_point_valid"),
        "{}_pupil_diameter",
        ("{}_pupil_validity", "{}_pupil_valid"),
    ),
    unit="fraction",
)
TOBII_ANALYTICS_SDK = TableFormat(
    "the Tobii Analytics SDK's format",
    lambda header: header.has(("LGazePos2dx", "RGazePos2dx")),
    {"Time": US},
    EyeColumns(),
    *_eyes("L", "R", "{}GazePos2dx", "{}GazePos2dy", "{}Validity", "{}PupilDm"),
    codes=TOBII_CODES,
    unit="fraction",
)

# The next four share these names, but differ in their validity codes, unit and origin.
_TOBII_EYES = _eyes(
    "Left",
    "Right",
    "GazePointX{}",
    "GazePointY{}",
    "Validity{}",
    ("PupilSize{}", "Pupil{}"),
    "PupilValidity{}",
)
_TOBII_X = ("GazePointXLeft", "GazePointXRight")
_ONLY_IN_STUDIO = ("DateTimeStamp", "CamXLeft", "MicroSecondTimestamp", "StimuliName")
PSYCHOPY_TOBII = TableFormat(
    "a PsychoPy Tobii log",
    lambda header: (
        header.has(_TOBII_X)
        and (
            bool(re.search("^(PsychoPy units|Event recording mode|Session Start)", header.above, re.M))
            or (header.has("PupilSize") and not header.has("Event"))
            or ("TimeStamp" in header.cells and header.has("PupilLeft") and not header.has(_ONLY_IN_STUDIO))
        )
    ),
    {"TimeStamp": MS},
    EyeColumns(),
    *_TOBII_EYES,
    unit=None,
    origin="centre-up",
    clock_restarts=True,
    sample_rows={"Event": ""},  # an event's row holds gaze that was interpolated
    check_origin=False,
)
PYGAZE_TOBII = TableFormat(
    "PyGaze's Tobii log",
    lambda header: (
        header.has(_TOBII_X, "Event")
        and (header.has(("PupilSizeLeft", "PupilValidityLeft")) or header.cells[:2] == ["TimeStamp", "Event"])
    ),
    {"TimeStamp": MS},
    EyeColumns(),
    *_TOBII_EYES,
)
TOBII_STUDIO = TableFormat(
    "Tobii Studio 2's format",
    lambda header: header.has(_TOBII_X, ("ValidityLeft", "ValidityRight")),
    {"Timestamp": MS, "MicroSecondTimestamp": US},
    EyeColumns(),
    *_TOBII_EYES,
    codes=TOBII_CODES,
    second_clock={"MicroSecondTimestamp": US},
    needs_validity=True,
)
# It has Studio's codes, and starts its header and its clock again with each recording.
OLD_PYGAZE_TOBII = replace(
    TOBII_STUDIO,
    name="PyGaze's log of an older Tobii",
    recognise=lambda header: TOBII_STUDIO.recognise(header) and "TimeStamp" in header.cells,
    clock_restarts=True,
)

PYGAZE_EYETRIBE = TableFormat(
    "PyGaze's EyeTribe log",
    lambda header: header.has("state", "rawx", "avgx", "psize"),
    {"time": MS},
    EyeColumns("rawx", "rawy", pupil="psize"),
    *_eyes("L", "R", "{}rawx", "{}rawy", (), "{}psize"),
    sample_rows={"timestamp": r"\d.*"},
)
SMI_IDF = TableFormat(
    "SMI's format",
    lambda header: header.has(
        ("L POR X [px]", "R POR X [px]", "B POR X [px]", "L Raw X [px]", "R Raw X [px]")
    ),
    {"Time": US},
    EyeColumns(),
    *_eyes(
        "L",
        "R",
        "{} POR X [px]",
        "{} POR Y [px]",
        (),
        ("{} Mapped Diameter [mm]", "{} Pupil Diameter [mm]", "{} Dia [px]", "{} Dia X [px]"),
    ),
    sample_rows={"Type": "SMP"},
)
SMI_BEGAZE = TableFormat(
    "SMI BeGaze's format",
    lambda header: header.has(
        tuple(f"Point of Regard {eye} X [px]" for eye in ("Left", "Right", "Binocular"))
    ),
    {"RecordingTime [ms]": MS},
    EyeColumns(),
    *_eyes(
        "Left",
        "Right",
        "Point of Regard {} X [px]",
        "Point of Regard {} Y [px]",
        (),
        "Pupil Diameter {} [mm]",
    ),
    sample_rows={"Category Group": "Eye"},
    recording=("Participant",),
)

# The first that matches counts, so the more particular come first.
FORMATS = (
    GAZEPOINT,
    TOBII_STUDIO_3,
    TOBII_PRO_LAB,
    TOBII_PRO_SDK,
    TOBII_ANALYTICS_SDK,
    PSYCHOPY_TOBII,
    PYGAZE_TOBII,
    OLD_PYGAZE_TOBII,
    TOBII_STUDIO,
    PYGAZE_EYETRIBE,
    SMI_IDF,
    SMI_BEGAZE,
    GAZE_TABLE,
)
_ONLY_IN_GLASSES = (
    *("Gaze point 3D X", "Gaze point 3D X [HUCS mm]", "Gyro X", "Gyro X [°/s]"),
    *("B POR X [px]", "Point of Regard Binocular X [px]"),
)


def _header_rows(file: TableFile) -> Iterator[HeaderRow]:
    """Each row near the top, under each separator or on each sheet."""
    for rows in file.top_rows.values():
        above = ""
        for cells in rows:
            if len(cells) > 2:
                yield HeaderRow(cells, above)
            above += " ".join(cells)[:200] + "\n"


def recognise(file: TableFile) -> tuple[TableFormat, HeaderRow] | None:
    """The file's format and its header. A row with the format's time column goes before a mere mention."""
    found = None
    for header in _header_rows(file):
        if table_format := next((each for each in FORMATS if each.recognise(header)), None):
            if header.has(tuple(table_format.time)):
                found = table_format, header
                break
            found = found or (table_format, header)
    if not found:
        return None
    table_format, header = found
    if glasses := header.find(_ONLY_IN_GLASSES):
        raise PlaylabError(
            f"{file.path} has the column {glasses!r}, so it comes from eye-tracking glasses, whose gaze "
            "is in the scene camera's picture. Map it to the screen, then name those columns with --time, "
            "--x and --y."
        )
    if stated := re.search(r"^PsychoPy units:\W*(\w+)", header.above, re.M):
        table_format = replace(table_format, unit=PSYCHOPY_UNITS.get(stated[1]))
    return table_format, header
