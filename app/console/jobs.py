"""Exports, reports, previews and videos in the making. They go on whatever page is open."""

import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from analysis.compute.progress import PROGRESS_FILE, read_progress
from app.console.launcher import Child
from experiment_protocols.errors import PlaylabError
from participants_db.erasure import postpone_erasure, scratch_folder
from participants_db.store import Store

MOST_KEPT = 12
MOST_AT_ONCE = 3


@dataclass
class Job:
    title: str
    folder: Path
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    files: list[Path] = field(default_factory=list)  # to download
    lines: list[str] = field(default_factory=list)  # what the command had to say, or its error
    child: Child | None = None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def progress(self) -> tuple[str, int, int] | None:
        """The current step, how much of it is done, and its total."""
        return read_progress(self.folder / "progress")

    def cancel(self) -> None:
        if self.state == "running":
            self.state = "cancelled"
            with suppress(psutil.Error):
                if self.child and self.child.process:
                    process = psutil.Process(self.child.process.pid)
                    for each in [*process.children(recursive=True), process]:  # such as a video's encoder
                        each.kill()

    def remove(self) -> None:
        self.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store, self.folder = store, scratch_folder(store)
        self._jobs: dict[str, Job] = {}

    def new_folder(self) -> Path:
        folder = self.folder / secrets.token_hex(8)
        folder.mkdir(parents=True)
        return folder

    def listed(self) -> list[Job]:
        """The newest first. An erasure removes their files, and so them."""
        return [job for job in list(self._jobs.values())[::-1] if job.folder.exists()]

    def find(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def start(self, title: str, folder: Path, words: Sequence[str], finish: Callable[[], list[Path]]) -> Job:
        """Runs the command at the console's own low priority. `finish` then names the files to offer."""
        jobs = self.listed()
        if sum(job.state == "running" for job in jobs) >= MOST_AT_ONCE:
            raise PlaylabError(f"{MOST_AT_ONCE} jobs are running already. Wait for one, or cancel it.")
        for old in (job for job in jobs[MOST_KEPT - 1 :] if job.state != "running"):
            old.remove()
        job = self._jobs[folder.name] = Job(title, folder, child=Child(folder / "log"))
        threading.Thread(target=self._run, args=(job, words, finish), daemon=True).start()
        return job

    def discard_all(self) -> None:
        for job in self.listed():
            job.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _run(self, job: Job, words: Sequence[str], finish: Callable[[], list[Path]]) -> None:
        assert job.child
        try:
            with postpone_erasure(self._store, "A job on the Data page"):
                job.child.run(words, {PROGRESS_FILE: str(job.folder / "progress")})
                if job.state == "running" and not (error := job.child.error):
                    job.lines = [
                        line for line in job.child.output.splitlines() if str(job.folder) not in line
                    ]
                    job.files = finish()
        except OSError as failure:
            error = f"{failure.strerror}. Check the disk."
        if job.state == "running":
            job.lines, job.state = ([error], "failed") if error else (job.lines, "done")
