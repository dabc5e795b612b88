"""The participant's screen, painted by the renderer that their window uses."""

from io import BytesIO

from PIL import Image, ImageOps

from app.screens.painting import paint, using_font
from app.session.status import Status
from app.session.task import runner_for
from participants_db.sessions import Session

LARGEST = 1280, 800


def mirror_png(session: Session, status: Status) -> BytesIO:
    block = next((block for block in session.blocks if block.name == status.block), None)
    picture = runner_for(block).mirror(status.mirror_state) if block and status.mirror_state else None
    if picture is None:
        with using_font(session.protocol.font):
            picture = paint(status.scene(), (status.size[0], status.size[1]))
        if picture.width > LARGEST[0]:
            picture = ImageOps.contain(picture, LARGEST, Image.Resampling.HAMMING)
    picture.save(file := BytesIO(), "png", compress_level=1)
    file.seek(0)
    return file
