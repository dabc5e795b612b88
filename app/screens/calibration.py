"""The dot that a participant follows, and the picture from which an experimenter judges the result."""

from PIL import Image, ImageDraw

from app.screens.painting import font
from app.screens.scene import (
    ACCENT,
    ALERT,
    BLUE,
    FAINT,
    LINE,
    PAPER,
    TINT,
    Label,
    Panel,
    Picture,
    Scene,
    unit_of,
)
from app.trackers.calibration import Calibration, Measured, Point
from experiment_protocols.equipment.geometry import Box, Geometry

DOT_DEG, PUPIL_DEG = 0.7, 0.16
LEGEND = "Discs: the allowed error around each validation point. Dots: the gaze. Crosses: calibration points."


def dot_scene(point: Point, geometry: Geometry) -> Scene:
    """A disc with a small centre, which holds the eye stiller than a plain one."""

    def disc(degrees: float, colour: str) -> Panel:
        radius = max(2, round(degrees * geometry.px_per_degree / 2))
        return Panel(Box.around(*point, 2 * radius, 2 * radius), colour, None, radius)

    return [disc(DOT_DEG, ACCENT), disc(PUPIL_DEG, PAPER)]


def result_scene(calibration: Calibration, geometry: Geometry, threshold_deg: float, call: str) -> Scene:
    """`call` tells the participant, in their language, that this page is not theirs to answer."""
    width, height = geometry.width_px, geometry.height_px
    unit = unit_of((width, height))

    def line(top: float, units: float) -> Box:
        return Box(unit, round(top), width - 2 * unit, round(units * unit))

    shrink = (height - 16 * unit) / height
    picture = Box.around(width / 2, height / 2 + unit / 2, width * shrink, height * shrink)
    verdict, colour = ("Calibration failed", ALERT) if calibration.problem else ("Calibration passed", BLUE)
    return [
        Label(line(unit, 2), call, unit * 5 // 4, bold=True),
        Label(line(3.6 * unit, 1.8), verdict, unit * 5 // 4, colour, bold=True),
        Label(line(5.3 * unit, 3), _figures(calibration, threshold_deg), unit * 9 // 10),
        Picture(picture, _chart(calibration, geometry, threshold_deg)),
        Label(line(picture.bottom + unit / 3, 1.4), LEGEND, unit * 7 // 10, FAINT),
    ]


def _figures(calibration: Calibration, threshold_deg: float) -> str:
    lines = [calibration.problem] if calibration.problem else []
    if calibration.accuracy_deg is not None:
        lines.append(
            f"Accuracy {calibration.accuracy_deg:.2f}° (limit {threshold_deg:g}°)   ·   "
            f"Worst point {calibration.worst_deg:.2f}°   ·   Precision {calibration.precision_deg:.2f}°"
        )
    return "\n".join(lines)


def _chart(calibration: Calibration, geometry: Geometry, threshold_deg: float) -> Image.Image:
    """The screen at full size; shrinking it smooths the lines."""
    image = Image.new("RGB", (geometry.width_px, geometry.height_px), PAPER)
    pen, unit = ImageDraw.Draw(image), unit_of(image.size)
    stroke, allowed = max(2, unit // 7), threshold_deg * geometry.px_per_degree
    pen.rectangle((0, 0, image.width - 1, image.height - 1), outline=LINE, width=stroke)

    def disc(x: float, y: float, radius: float, colour: str) -> None:
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)

    def outcome(point: Measured, colour: str, caption: str, below: float) -> None:
        if point.gaze:
            x, y = min(max(point.gaze[0], 0), image.width), min(max(point.gaze[1], 0), image.height)
            pen.line((*point.target, x, y), colour, stroke)
            disc(x, y, unit / 3, colour)
        words, ink = (caption, colour) if point.gaze else ("no eye", ALERT)
        pen.text((point.target[0], point.target[1] + below), words, ink, font(unit * 5 // 4), "ma")

    for point in calibration.validation:
        disc(*point.target, allowed, TINT)
    for point in calibration.fitted:
        x, y = point.target
        pen.line((x - unit, y, x + unit, y), LINE, stroke)
        pen.line((x, y - unit, x, y + unit), LINE, stroke)
        outcome(point, FAINT, "", unit)
    for point in calibration.validation:
        error = point.error_deg or 0
        outcome(point, BLUE if error <= threshold_deg else ALERT, f"{error:.2f}°", allowed)
    return image
