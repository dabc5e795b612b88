"""Saving and resuming a learner, which ends with the same weights as if it had never stopped."""

import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np

from analysis.agents.training.job import Job
from analysis.compute.progress import progress
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import atomic_write
from experiment_protocols.seeds import derive

SAVE_EVERY_S = 15.0


class Learner(Protocol):
    """An algorithm that trains in a fixed number of rounds."""

    rounds: int
    state: dict[str, Any]  # all that changes, as a tree of arrays

    def advance(self, done: int, rng: np.random.Generator) -> None: ...


class Checkpoints:
    """A job's files of arrays. They hold no pickles, so opening someone else's runs no code."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._folder, self._seed, self._fingerprint = folder, job.seed, job.fingerprint()
        self._elapsed = np.zeros(2)
        self._started = _clocks()

    def elapsed(self) -> tuple[float, float]:
        """CPU and wall seconds of training, including the time before a resume."""
        cpu_s, wall_s = self._elapsed + _clocks() - self._started
        return round(float(cpu_s), 1), round(float(wall_s), 1)

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.npz"

    def save(self, name: str, tree: dict[str, Any]) -> None:
        """`tree` is dictionaries within dictionaries, with arrays at the ends."""
        leaves = jax.tree.leaves_with_path({"fingerprint": self._fingerprint, "tree": tree})
        arrays = {"/".join(step.key for step in path): leaf for path, leaf in leaves}
        with atomic_write(self.path(name)) as draft:
            np.savez(draft, **arrays)

    def load(self, name: str) -> dict[str, Any]:
        """The tree that `save` wrote. Refuses a file that is damaged or belongs to another job."""
        found: dict[str, Any] = {}
        with self._reading(name), np.load(self.path(name)) as arrays:
            for path, array in arrays.items():
                *branches, leaf = path.split("/")
                place = found
                for branch in branches:
                    place = place.setdefault(branch, {})
                place[leaf] = array[()]
            if found["fingerprint"] != self._fingerprint:
                raise PlaylabError(
                    f"{self.path(name)} does not match this run: its settings, rules or art differ. "
                    "Train again with --overwrite."
                )
            return found["tree"]

    def train(self, name: str, learner: Learner) -> None:
        """Each round has its own seed, so nothing but the learner's state needs saving."""
        done, saved_at = self._resume(name, learner), time.monotonic()
        for number in progress(range(done, learner.rounds), f"Training {name}"):
            learner.advance(number, np.random.default_rng(derive(self._seed, name, number)))
            if number + 1 == learner.rounds or time.monotonic() - saved_at > SAVE_EVERY_S:
                leaves = {str(place): leaf for place, leaf in enumerate(jax.tree.leaves(learner.state))}
                self.save(name, {"done": number + 1, "spent": np.array(self.elapsed()), "leaves": leaves})
                saved_at = time.monotonic()

    def _resume(self, name: str, learner: Learner) -> int:
        if not self.path(name).exists():
            return 0
        saved, (fresh, structure) = self.load(name), jax.tree.flatten(learner.state)
        with self._reading(name):
            leaves = [saved["leaves"][str(place)] for place in range(len(fresh))]
        learner.state = jax.tree.unflatten(structure, leaves)
        self._elapsed, self._started = saved["spent"], _clocks()
        return int(saved["done"])

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise PlaylabError(
                f"{self.path(name)} is missing or damaged. Train again with --overwrite."
            ) from None


def _clocks() -> np.ndarray:
    return np.array([time.process_time(), time.monotonic()])
