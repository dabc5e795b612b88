"""A session's clips, joined and captioned."""

from bisect import bisect_right
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw

from analysis.export.video import Frame
from app.screens.clips import PICTURE, Clip
from app.screens.painting import font
from app.screens.scene import INK, PAPER
from app.session.task import runner_for
from experiment_protocols.errors import PlaylabError
from participants_db.records import read_gaze, read_record
from participants_db.sessions import Session
from participants_db.store import Store

_BAR = 36
_PROGRESS = 111, 155, 234
SIZE = (PICTURE[0], PICTURE[1] + _BAR)


class Playlist:
    def __init__(self, session: Session, clips: list[Clip]) -> None:
        self.title = session.code + ("" if session.kind == "participant" else f" ({session.kind})")
        self._clips = clips
        self.starts = [0, *accumulate(clip.frames for clip in clips)]
        self.frames = self.starts.pop()

    def frame(self, number: int, hint: str = "") -> Frame:
        place = bisect_right(self.starts, number) - 1
        picture, caption = self._clips[place].draw(number - self.starts[place])
        canvas = np.empty((SIZE[1], SIZE[0], 3), np.uint8)
        canvas[: PICTURE[1]] = _blank()
        height, width, _ = picture.shape
        left, top = (PICTURE[0] - width) // 2, (PICTURE[1] - height) // 2
        canvas[top : top + height, left : left + width] = picture
        canvas[PICTURE[1] :] = _bar(f"{self.title} · {caption}", hint)
        canvas[-3:, : SIZE[0] * (number + 1) // self.frames] = _PROGRESS
        return canvas


@cache
def _blank() -> Frame:
    return np.asarray(Image.new("RGB", PICTURE, INK))


@lru_cache(maxsize=1)
def _bar(caption: str, hint: str) -> Frame:
    bar = Image.new("RGB", (SIZE[0], _BAR), INK)
    pen = ImageDraw.Draw(bar)
    pen.text((12, _BAR // 2), caption, PAPER, font(16), "lm")
    pen.text((SIZE[0] - 12, _BAR // 2), hint, "#aab3c2", font(13), "rm")
    return np.asarray(bar)


def playlist_of(store: Store, session: Session, part: str | None) -> Playlist:
    """Everything that was played, or one part: a block, a task, or a version of a game."""
    record = read_record(store, session)
    runners = [(runner_for(block), record.of(block)) for block in session.blocks]
    parts = [(runner, own, name) for runner, own in runners for name in runner.replay_parts(own)]
    if not parts:
        raise PlaylabError(f"{session.code} has played nothing yet, so there is nothing to replay.")
    wanted = part and part.strip().lower()
    chosen = [
        each for each in parts if wanted in (None, each[2].lower(), each[0].block.name, each[0].block.task)
    ]
    if not chosen:
        names = ", ".join(dict.fromkeys(name for *_, name in parts))
        raise PlaylabError(f"{session.code} did not play {part!r}. Choose from {names}.")
    gaze = read_gaze(store, session)
    samples = gaze.samples if gaze else None
    return Playlist(
        session, [clip for runner, own, name in chosen for clip in runner.clips(own, name, samples)]
    )
