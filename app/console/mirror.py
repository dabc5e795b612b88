"""The participant's screen, painted by the renderer that their window uses."""

from io import BytesIO

from PIL import Image, ImageOps

from app.screens.painting import paint, using_font
from app.screens.scene import Size
from app.session.status import Status
from app.session.task import runner_for
from participants_db.sessions import Session

LARGEST, TILE = (1280, 800), (480, 300)


def mirror_png(session: Session, status: Status, largest: Size = LARGEST) -> BytesIO:
    block = next((block for block in session.blocks if block.name == status.block), None)
    picture = runner_for(block).mirror(status.mirror_state) if block and status.mirror_state else None
    if picture is None:
        with using_font(session.protocol.font):
            picture = paint(status.scene(), (status.size[0], status.size[1]))
        if picture.width > largest[0]:
            picture = ImageOps.contain(picture, largest, Image.Resampling.HAMMING)
    picture.save(file := BytesIO(), "png", compress_level=1)
    file.seek(0)
    return file
