"""Whether the store's folder is a safe and quick place."""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import psutil

from app.doctor.finding import Finding
from app.screens.refresh import intervals_ms
from participants_db.storage.backup import BUDGET_BYTES, KEEP_AT_LEAST

LEAST_FREE_BYTES = 500 * 2**20
SLOW_SAVE_MS = 50
_SYNCS_A_COMMIT = 4  # two for the log, and two for its checkpoint
_NETWORK_SYSTEMS = ("nfs", "cifs", "smb", "afp", "sshfs", "davfs", "webdav", "9p", "rclone", "ceph", "gvfs")
_SYNCED_NAMES = (
    *("dropbox", "onedrive", "google drive", "googledrive", "my drive", "icloud", "mobile documents"),
    *("cloudstorage", "nextcloud", "owncloud", "box sync", "pcloud", "seafile", "megasync"),
)
_SYNC_MARKERS = (".dropbox.cache", ".stfolder", ".nextcloudsync.log", ".owncloudsync.log")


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


def written_size(size: int) -> str:
    """Bytes as "1.5 GB" or "20.0 MB"."""
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.1f} MB"


def _is_on_network(folder: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return folder.drive.startswith("\\\\") or bool(
        mount
        and ("remote" in mount.opts.split(",") or any(name in mount.fstype for name in _NETWORK_SYSTEMS))
    )


def speed_finding(folder: Path) -> Finding:
    def save() -> None:
        for _ in range(_SYNCS_A_COMMIT):
            file.write(bytes(8192))
            os.fsync(file.fileno())

    try:
        with TemporaryFile(dir=folder, buffering=0) as file:
            usual_ms = median(intervals_ms(save, 15))
    except OSError as error:
        return Finding("Saving", "problem", f"Nothing can be saved in {folder}: {error.strerror}.")
    text = f"The disk saves a decision in {usual_ms:.1f} ms."
    if usual_ms > SLOW_SAVE_MS:
        return Finding("Saving", "warning", f"{text} Feedback will come that much later. Use a faster disk.")
    return Finding("Saving", "ok", text)
