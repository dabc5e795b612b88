"""A session's clips, joined and captioned."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw

from analysis.video import Frame
from app.replay.clips import PICTURE, Clip, DilemmaClips, game_clip
from app.screens.painting import font
from app.screens.scene import INK, PAPER
from experiment_protocols.errors import PlaylabError
from participants_db.records import Record, read_gaze, read_record
from participants_db.sessions import Session
from participants_db.store import Store

_BAR = 36
SIZE = (PICTURE[0], PICTURE[1] + _BAR)


class Reel:
    def __init__(self, session: Session, clips: list[Clip]) -> None:
        self.title = session.code + ("" if session.kind == "participant" else f" ({session.kind})")
        self._clips = clips
        self.starts = [0, *accumulate(clip.frames for clip in clips)]
        self.frames = self.starts.pop()

    def frame(self, number: int, hint: str = "") -> Frame:
        place = bisect_right(self.starts, number) - 1
        picture, caption = self._clips[place].draw(number - self.starts[place])
        canvas = Image.new("RGB", SIZE, INK)
        canvas.paste(picture, ((PICTURE[0] - picture.width) // 2, (PICTURE[1] - picture.height) // 2))
        pen, middle = ImageDraw.Draw(canvas), PICTURE[1] + _BAR // 2
        pen.text((12, middle), f"{self.title} · {caption}", PAPER, font(16), "lm")
        pen.text((SIZE[0] - 12, middle), hint, "#aab3c2", font(13), "rm")
        pen.rectangle((0, SIZE[1] - 3, SIZE[0] * (number + 1) // self.frames, SIZE[1]), "#6f9bea")
        return np.asarray(canvas)


def reel_of(store: Store, session: Session, part: str | None) -> Reel:
    """Everything that was played, or one part: `dilemma`, or a version's name."""
    record = read_record(store, session)
    parts = _parts(record)
    if not parts:
        raise PlaylabError(f"{session.code} has played nothing yet, so there is nothing to replay.")
    chosen = [name for name in parts if part is None or name.lower() == part.strip().lower()]
    if not chosen:
        raise PlaylabError(f"{session.code} did not play {part!r}. Choose from {', '.join(parts)}.")
    clips = []
    for name in chosen:
        clips += [game_clip(record, game) for game in record.games if game.game == name]
        if name == "dilemma" and session.geometry:
            gaze = read_gaze(store, session)
            clips += map(DilemmaClips(record, session.geometry, gaze and gaze.samples).clip, record.trials)
    return Reel(session, clips)


def _parts(record: Record) -> list[str]:
    played = {"dilemma": ["dilemma"] if record.trials else [], "platformer": [g.game for g in record.games]}
    return [part for task in record.session.protocol.tasks for part in played[task]]
