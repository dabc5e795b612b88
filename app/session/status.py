"""A running session's status: a small file that it rewrites several times a second, for the console.

The file goes when the session ends in good order, so one that is left behind tells of a crash.
"""

import base64
import hashlib
import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import psutil
from PIL import Image

from app.screens.scene import Label, Panel, Picture, Scene, Shape
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.files.atomic import remove
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from app.session.devices import Devices
    from app.session.state import SessionState

EVERY_S = 0.15
TRAIL_MS, TRAIL_POINTS = 500, 30
_LARGEST_PICTURE = 800, 500


@dataclass(frozen=True)
class Status:
    process: tuple[int, float]  # its id and when it began, which together name it for good
    written_at: float  # by the system's clock
    idle_s: float  # since it last looked for input
    block: str | None
    screen: str
    pause_reason: str | None
    call: dict[str, Any] | None  # the fields of a Call
    alarms: list[str]
    size: tuple[int, int]
    picture_id: str  # changes whenever `shapes` or `mirror_state` do
    shapes: list[dict[str, Any]] = field(default_factory=list)
    mirror_state: Any = None
    gaze: list[list[int]] = field(default_factory=list)

    def scene(self) -> Scene:
        return [_shape_from(shape) for shape in self.shapes]


def status_file(store: Store, uid: str) -> Path:
    """Beside the session's lock, where an erasure removes it."""
    return Path(store.lock(uid).lock_file).with_suffix(".status")


def read_status(store: Store, session: Session) -> Status | None:
    try:
        return Status(**json.loads(status_file(store, session.uid).read_bytes()))
    except (OSError, ValueError, TypeError):  # not begun, or just being replaced
        return None


class StatusWriter:
    """Works on its own thread, so that the drawing thread never waits for it."""

    def __init__(self, file: Path, state: "SessionState", devices: "Devices") -> None:
        self._file, self._state, self._devices = file, state, devices
        self._process = os.getpid(), psutil.Process().create_time()
        self._scene: Scene = ()
        self._shapes: list[dict[str, Any]] = []
        self._scene_id = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="status", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        if failure is None:
            with suppress(OSError):
                remove(self._file)

    def _run(self) -> None:
        draft = self._file.with_suffix(".status-new")
        while not self._closing.is_set():
            with suppress(OSError):  # a full disk is told by the recorder, and Windows refuses during a read
                draft.write_text(json.dumps(vars(self._status())), encoding="utf-8")
                draft.replace(self._file)
            self._closing.wait(EVERY_S)

    def _status(self) -> Status:
        state, window = self._state, self._state.window
        if (scene := window.scene) is not self._scene:
            self._scene, self._shapes = scene, [_as_json(shape) for shape in scene]
            self._scene_id = _digest(self._shapes)
        mirror_state = None if scene else state.mirror_state
        return Status(
            self._process,
            time.time(),
            (state.clock.now() - state.polled_ms) / 1000,
            state.recorder.block,
            state.screen.name,
            state.pause_reason,
            state.call and state.call._asdict(),
            self._devices.alarms,
            window.size,
            self._scene_id if mirror_state is None else _digest(mirror_state),
            self._shapes,
            mirror_state,
            self._trail(),
        )

    def _trail(self) -> list[list[int]]:
        trail = self._devices.recent_gaze(TRAIL_MS)
        trail = trail[np.isfinite(trail["x_px"]) & np.isfinite(trail["y_px"])]
        trail = trail[:: -max(1, len(trail) // TRAIL_POINTS)][::-1]
        return np.column_stack([trail["x_px"], trail["y_px"]]).round().astype(int).tolist()


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=6).hexdigest()


def _as_json(shape: Shape) -> dict[str, Any]:
    return {"box": shape.box, "png": _png(shape)} if isinstance(shape, Picture) else vars(shape)


@lru_cache(maxsize=16)
def _png(picture: Picture) -> str:
    image, file = picture.image.copy(), BytesIO()
    image.thumbnail(_LARGEST_PICTURE)
    image.save(file, "png", compress_level=1)
    return base64.b64encode(file.getvalue()).decode()


def _shape_from(values: dict[str, Any]) -> Shape:
    box = Box(*values["box"])
    if "png" in values:
        return Picture(box, Image.open(BytesIO(base64.b64decode(values["png"])), formats=["png"]))
    kind: Any = Label if "text" in values else Panel
    return kind(**values | {"box": box})
