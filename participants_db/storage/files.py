"""The files and folders beside a store.

Only SQLite may open the store itself: closing any other handle on it drops this process's locks.
"""

from pathlib import Path

from filelock import FileLock


def log_of(path: Path) -> Path:
    """SQLite's write-ahead log, through which each commit passes on its way into the store's file."""
    return Path(f"{path}-wal")


def log_size(path: Path) -> int:
    """In bytes. At 0, the store's file alone holds everything."""
    try:
        return log_of(path).stat().st_size
    except FileNotFoundError:
        return 0


def size_of(path: Path) -> int:
    """In bytes, with the log."""
    return path.stat().st_size + log_size(path)


def parts_of(path: Path) -> list[Path]:
    """SQLite's files for one store. The log comes first, so that it never meets another store's file."""
    return [log_of(path), Path(f"{path}-shm"), path]


def draft_of(path: Path) -> Path:
    """The name of a file until it is complete."""
    return path.with_name(f"{path.name}.part")


def backup_folder(path: Path) -> Path:
    return Path(f"{path}-backups")


def device_folder(path: Path) -> Path:
    """For a tracker's own files, whose names begin with their session's uid."""
    return Path(f"{path}-devices")


def lock_folder(path: Path) -> Path:
    return Path(f"{path}-locks")


def lock(path: Path, name: str) -> FileLock:
    """A lock between processes, which the system frees when its holder dies."""
    return FileLock(lock_folder(path) / name, thread_local=False)
