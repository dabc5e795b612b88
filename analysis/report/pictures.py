"""The sections' figures as SVG and PNG."""

import base64
import io
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Drawing
from matplotlib.layout_engine import TightLayoutEngine
from PIL import Image

from analysis.compute.progress import progress
from analysis.report.blocks import Figure, Section
from analysis.report.style import GREY, PNG_DPI

_PIXELS_PER_INCH = 118  # on the page


@dataclass(frozen=True)
class Picture:
    file_name: str
    """Without its suffix."""
    svg: bytes
    png: bytes
    width_px: int

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def draw_pictures(sections: Sequence[Section]) -> list[Picture]:
    """In the order of the page. Each PNG is compressed on another core while the next figure is drawn."""
    figures = [
        (block, section.simulated)
        for section in sections
        for block in section.blocks
        if isinstance(block, Figure)
    ]
    with ThreadPoolExecutor(1) as compressor:
        pending = []
        for number, (figure, simulated) in enumerate(progress(figures, "Drawing"), 1):
            name = f"figure-{number:02d}-{re.sub(r'[^A-Za-z0-9]+', '-', figure.name)[:60]}"
            pending.append(compressor.submit(_picture, name, *_drawn(figure.drawing, simulated)))
        return [each.result() for each in pending]


def _drawn(drawing: Drawing, simulated: bool) -> tuple[bytes, Image.Image]:
    drawing.set_dpi(PNG_DPI)
    canvas = FigureCanvasAgg(drawing)
    if simulated:
        drawing.suptitle("Simulated data", x=0.99, ha="right", fontsize=7, style="italic", color=GREY)
    _lay_out(drawing)
    canvas.draw()
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
    svg = io.BytesIO()
    drawing.savefig(svg, format="svg", dpi=PNG_DPI // 2, metadata={"Date": None, "Creator": "Playlab"})
    return svg.getvalue(), pixels


def _lay_out(drawing: Drawing) -> None:
    """Once, for both formats."""
    # The tight layout takes half as long, but knows nothing of pictures, colour bars or a figure's legend.
    if not (drawing.legends or any(axes.images or axes.get_label() == "<colorbar>" for axes in drawing.axes)):
        drawing.set_layout_engine(TightLayoutEngine(pad=0.5, w_pad=1.2, h_pad=0.8))
    if engine := drawing.get_layout_engine():
        engine.execute(drawing)
    drawing.set_layout_engine(None)


def _picture(name: str, svg: bytes, pixels: Image.Image) -> Picture:
    png = io.BytesIO()
    pixels.save(png, "png", dpi=(PNG_DPI, PNG_DPI), compress_level=2)
    return Picture(name, svg, png.getvalue(), round(pixels.width / PNG_DPI * _PIXELS_PER_INCH))
