"""Checks of a station before its first participant, in an experimenter's words."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

import psutil

from app.screens.display import require_display
from app.screens.scene import Size
from app.start.equipment import check_screen
from app.trackers.check import check_tracker
from app.trackers.spec import parse_spec
from app.trackers.triggers import check_trigger_box
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.preferences import confirmed_station
from participants_db.storage.backup import BUDGET_BYTES, KEEP_AT_LEAST
from participants_db.storage.files import size_of
from participants_db.storage.integrity import refuse_if_moved
from participants_db.store import open_store

USUAL_SCREEN_PX = (1920, 1080)  # for trying a tracker where no window is open
LEAST_FREE_BYTES = 500 * 2**20
SLOW_SAVE_MS = 50
LEAST_REFRESH_HZ = 58
_FRAMES = 180
_SYNCS_A_COMMIT = 4  # two for the log, and two for its checkpoint
_NETWORK_SYSTEMS = ("nfs", "cifs", "smb", "afp", "sshfs", "davfs", "webdav", "9p", "rclone", "ceph", "gvfs")
_SYNCED_NAMES = (
    *("dropbox", "onedrive", "google drive", "googledrive", "my drive", "icloud", "mobile documents"),
    *("cloudstorage", "nextcloud", "owncloud", "box sync", "pcloud", "seafile", "megasync"),
)
_SYNC_MARKERS = (".dropbox.cache", ".stfolder", ".nextcloudsync.log", ".owncloudsync.log")


class Finding(NamedTuple):
    """The result of one check."""

    topic: str
    verdict: Literal["ok", "warning", "problem"]
    text: str


class Frames(NamedTuple):
    """Milliseconds between flips: back to back, and with a pause of part of a frame before each."""

    screen_px: Size
    intervals: list[float]
    paused_intervals: list[float]


def examine(path: Path, design: Design) -> Iterator[Finding]:
    """Covers the participant's screen for a few seconds."""
    confirmed = None
    try:
        refuse_if_moved(path)
        if path.exists():
            with open_store(path, write=True) as store:
                confirmed = confirmed_station(store)
        yield Finding("Store", "ok", f"{path} {'is sound' if path.exists() else 'will be made when needed'}.")
    except PlaylabError as error:
        yield Finding("Store", "problem", str(error))
    folder = next((parent for parent in path.parents if parent.exists()), None)
    if folder is None:
        raise PlaylabError(f"There is no disk {path.anchor}. Plug it in, or check --db.")
    yield folder_finding(folder)
    yield space_finding(shutil.disk_usage(folder).free, size_of(path) if path.exists() else 0)
    yield _speed_finding(folder)
    yield _settings_finding(confirmed)
    station, screen_px = confirmed or Station(), USUAL_SCREEN_PX
    try:
        frames = _measure_frames(station.screen)
        screen_px = frames.screen_px
        yield _size_finding(station, screen_px, design)
        yield from frame_findings(frames)
    except PlaylabError as error:
        yield Finding("Screen", "problem", str(error))
    if confirmed:
        yield from device_findings(station, screen_px)


def device_findings(station: Station, screen_px: Size = USUAL_SCREEN_PX) -> Iterator[Finding]:
    """Tries the tracker and the trigger box."""

    def tracker() -> str:
        spec = parse_spec(station.tracker)
        if spec.kind == "none":
            return "None, as chosen. No gaze will be recorded."
        return f"{spec}: {check_tracker(spec, station.geometry(screen_px, screen_px))}."

    def trigger_box() -> str:
        check_trigger_box(station.trigger_port)
        return f"{station.trigger_port} opens."

    yield _tried("Tracker", tracker)
    if station.trigger_port:
        yield _tried("Trigger box", trigger_box)


def folder_finding(folder: Path) -> Finding:
    remedy = "Keep the store on this computer's own disk, with --db, and send only backups there."
    if _is_on_network(folder):
        return Finding("Folder", "problem", f"{folder} is on the network, which can damage a store. {remedy}")
    for parent in (folder, *folder.parents):
        if parent.name.casefold().startswith(_SYNCED_NAMES) or any(
            os.access(parent / marker, os.F_OK) for marker in _SYNC_MARKERS
        ):
            return Finding("Folder", "problem", f"{parent} is synced, which can damage a store. {remedy}")
    return Finding("Folder", "ok", "On this computer's own disk, with no sign of syncing.")


def space_finding(free: int, store_bytes: int) -> Finding:
    wanted = max(BUDGET_BYTES, (KEEP_AT_LEAST + 1) * store_bytes) + LEAST_FREE_BYTES
    text = f"{written_size(free)} free; the store takes {written_size(store_bytes)}."
    if free < LEAST_FREE_BYTES:
        return Finding("Disk space", "problem", f"{text} A session may not fit. Free some space.")
    if free < wanted:
        return Finding("Disk space", "warning", f"{text} Keep {written_size(wanted)} free for backups.")
    return Finding("Disk space", "ok", text)


def frame_findings(frames: Frames) -> Iterator[Finding]:
    period = median(frames.intervals)
    # A screen that waits for its refresh swallows the pause; one that does not is slowed by it.
    if period < 1.5 or abs(median(frames.paused_intervals) - period) > 0.15 * period:
        yield Finding(
            "Refresh",
            "warning",
            "Pictures are not timed by the screen's refresh, so onsets may be a frame off. "
            "Turn on vertical sync in the graphics driver, and do not work over a remote desktop.",
        )
        period = max(period, 1000 / 60)
    elif 1000 / period < LEAST_REFRESH_HZ:
        remedy = "Set the screen to 60 Hz or more, or the games will stutter."
        yield Finding("Refresh", "warning", f"{1000 / period:.0f} Hz. {remedy}")
    else:
        yield Finding("Refresh", "ok", f"{1000 / period:.0f} Hz.")
    dropped = sum(interval > 1.5 * period for interval in frames.intervals)
    text = f"{dropped} of {len(frames.intervals)} came late; the longest took {max(frames.intervals):.0f} ms."
    if dropped > 0.01 * len(frames.intervals):
        yield Finding("Dropped frames", "warning", f"{text} Close other programs, and check again.")
    else:
        yield Finding("Dropped frames", "ok", text)


def written_size(size: int) -> str:
    """Bytes as "1.5 GB" or "20.0 MB"."""
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.1f} MB"


def _tried(topic: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(topic, "ok", check())
    except PlaylabError as error:
        return Finding(topic, "problem", str(error))


def _is_on_network(folder: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return folder.drive.startswith("\\\\") or bool(
        mount
        and ("remote" in mount.opts.split(",") or any(name in mount.fstype for name in _NETWORK_SYSTEMS))
    )


def _speed_finding(folder: Path) -> Finding:
    def save() -> None:
        for _ in range(_SYNCS_A_COMMIT):
            file.write(bytes(8192))
            os.fsync(file.fileno())

    try:
        with TemporaryFile(dir=folder, buffering=0) as file:
            usual_ms = median(_intervals(save, 15))
    except OSError as error:
        return Finding("Saving", "problem", f"Nothing can be saved in {folder}: {error.strerror}.")
    text = f"The disk saves a decision in {usual_ms:.1f} ms."
    if usual_ms > SLOW_SAVE_MS:
        return Finding("Saving", "warning", f"{text} Feedback will come that much later. Use a faster disk.")
    return Finding("Saving", "ok", text)


def _settings_finding(station: Station | None) -> Finding:
    if station is None:
        remedy = (
            "Enter the monitor's size, the viewing distance and the tracker in the console, under Station."
        )
        return Finding("Settings", "warning", f"Not confirmed yet, so no tracker was tried. {remedy}")
    return Finding(
        "Settings",
        "ok",
        f"Station {station.number} of {station.stations}: a {station.monitor_inches:g}-inch monitor, "
        f"seen from {station.distance_cm:g} cm.",
    )


def _size_finding(station: Station, screen_px: Size, design: Design) -> Finding:
    geometry = station.geometry(screen_px, screen_px)
    text = "{} x {} pixels, {:.0f} to a degree of visual angle.".format(*screen_px, geometry.px_per_degree)
    try:
        check_screen(design, geometry)
    except PlaylabError as error:
        return Finding("Screen", "problem", f"{text} {error}")
    return Finding("Screen", "ok", text)


def _measure_frames(screen: int) -> Frames:
    require_display(instead="Run this at the lab's computer.")
    from app.screens.prose import message_scene
    from app.screens.psychopy_window import PsychoPyWindow  # PsychoPy takes seconds to load

    with PsychoPyWindow(screen, windowed=False) as window:
        scene = message_scene(window.size, "# Checking the screen\nThis takes a few seconds.")

        def flip(pause_ms: float = 0) -> None:
            time.sleep(pause_ms / 1000)
            window.forget_input()
            window.show(scene)

        _intervals(flip, _FRAMES // 6)  # a new window takes some frames to settle
        intervals = _intervals(flip, _FRAMES)
        pause_ms = 0.4 * median(intervals)
        return Frames(window.screen_size, intervals, _intervals(lambda: flip(pause_ms), _FRAMES // 4))


def _intervals(step: Callable[[], None], count: int) -> list[float]:
    intervals, before = [], time.perf_counter()
    for _ in range(count):
        step()
        now = time.perf_counter()
        intervals.append(1000 * (now - before))
        before = now
    return intervals
