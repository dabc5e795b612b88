from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import atomic_write, refuse_if_open

Frame = NDArray[np.uint8]  # height by width by RGB
_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi")


def write_video(path: Path, frames: Iterable[Frame], fps: int) -> None:
    """Writes equally sized frames as H.264. The file appears only once it is whole."""
    if path.suffix.lower() not in _SUFFIXES:
        raise PlaylabError(f"{path.name} is not a video's name. End it with one of {', '.join(_SUFFIXES)}.")
    refuse_if_open([path])
    rest = iter(frames)
    first = next(rest)
    size = first.shape[1], first.shape[0]
    options = ["-preset", "ultrafast", "-crf", "20"]
    with atomic_write(path) as draft:
        draft.touch()  # ffmpeg's own complaint about a folder it cannot write to is unreadable
        writer = imageio_ffmpeg.write_frames(
            str(draft), size, fps=fps, quality=None, macro_block_size=2, output_params=options
        )
        with closing(writer):
            writer.send(None)
            for frame in chain([first], rest):
                writer.send(np.ascontiguousarray(frame))
