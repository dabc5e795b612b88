"""Putting an export in its folder without overwriting unasked, or leaving half of one that looks whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import refuse_if_open, replace_together

UNFINISHED = "UNFINISHED-EXPORT"


@dataclass(frozen=True)
class Destination:
    folder: Path
    format: str
    overwrite: bool
    exclusive: bool  # the folder as a whole is the result, so nothing else may lie in it

    @property
    def manifest(self) -> Path:
        """Lists what the last export wrote, so that replacing it removes all of that and nothing else."""
        return self.folder / f".playlab-{self.format}"

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to write into, whose files move into place once all are whole and on disk."""
        if self.folder.exists() and not self.folder.is_dir():
            raise PlaylabError(f"{self.folder} is a file. Give --out a folder.")
        self._refuse_to_replace([])
        work = self.folder / UNFINISHED
        files, aside, half_moved = work / "files", work / "replaced", work / "half-moved"
        new_folder = not self.folder.exists()
        work.mkdir(parents=True, exist_ok=True)
        lock = _held(work / "lock", self.folder)
        try:
            refuse_if_open(self._earlier_files())
            for folder in (files, aside):
                shutil.rmtree(folder, ignore_errors=True)  # what a killed export left
                folder.mkdir()
            yield files
            names = [path.relative_to(files) for path in _files_in(files)]
            self._refuse_to_replace(names)
            _flush(files / name for name in names)
            was_whole = not half_moved.exists()
            half_moved.touch()
            try:
                self._move_in(files, names, aside)
            except BaseException:
                if was_whole and not any(aside.iterdir()):  # every old file is back
                    half_moved.unlink()
                raise
            half_moved.unlink()
        finally:
            shutil.rmtree(files, ignore_errors=True)
            lock.release()
            if not half_moved.exists():  # otherwise the folder stays, as a warning
                shutil.rmtree(work, ignore_errors=True)
            if new_folder:
                _remove_if_empty(self.folder)

    def _earlier_files(self) -> list[Path]:
        if not self.manifest.exists():
            return []
        listed = (self.folder / name for name in self.manifest.read_text("utf-8").splitlines())
        inside = self.folder.resolve()
        return [path for path in listed if path.is_file() and path.resolve().is_relative_to(inside)]

    def _refuse_to_replace(self, names: list[Path]) -> None:
        earlier = self._earlier_files()
        if self.format != "archive" and replace(self, format="archive")._earlier_files():
            raise PlaylabError(
                f"{self.folder} holds a public archive. Choose another folder for private data."
            )
        if self.exclusive:
            ours = {*earlier, self.manifest}
            for path in _files_in(self.folder):
                if path not in ours and path.relative_to(self.folder).parts[0] not in _IGNORED:
                    raise PlaylabError(
                        f"The {self.format} export needs a folder of its own, but {path} is there. "
                        "Choose a new or empty folder."
                    )
        for path in [*earlier, *(self.folder / name for name in names)]:
            if path.exists() and not self.overwrite:
                raise PlaylabError(f"{path} already exists. Choose another folder, or add --overwrite.")

    def _move_in(self, files: Path, names: list[Path], aside: Path) -> None:
        """The manifest comes first, so that it lists whatever a kill leaves. The participants come last."""
        earlier, manifest = self._earlier_files(), files / self.manifest.name
        manifest.write_text("".join(f"{name.as_posix()}\n" for name in names), "utf-8")
        drafts = {self.folder / name: files / name for name in sorted(names, key=_is_index)}
        replace_together({self.manifest: manifest, **drafts}, sorted(earlier, key=_is_index)[::-1], aside)
        for path in earlier:
            for folder in path.relative_to(self.folder).parents[:-1]:
                _remove_if_empty(self.folder / folder)


_IGNORED = (UNFINISHED, ".DS_Store", "Thumbs.db", "desktop.ini")


def _held(path: Path, folder: Path) -> FileLock:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise PlaylabError(f"Another export is writing to {folder}. Wait for it to end.") from None
    return lock


def _files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())


def _flush(paths: Iterator[Path]) -> None:
    for path in paths:
        with path.open("r+b") as file:
            os.fsync(file)


def _is_index(path: Path) -> bool:
    return path.stem == "participants"


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
