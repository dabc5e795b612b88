"""The whole product in a scratch folder, with simulated participants."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from analysis.export.formats import export_study
from analysis.export.video import write_video
from analysis.models.sarl.parameters import MODELS
from analysis.models.store.write_runs import dilemma_alone, store_runs
from analysis.report.writer import write_report
from analysis.simulation.cohort import GAZE_HZ, SimulationPlan, simulate_cohort
from analysis.study import Study
from analysis.verification import verify_store
from app.replay.playlist import Playlist, playlist_of
from app.screens.clips import FPS
from experiment_protocols.protocol.loading import load_design
from participants_db.store import open_store

PARTICIPANTS, MODEL_RUNS, SEED = 24, 30, 1
REPORT = "report.html"
_EXCERPT_S = 8


def run_demo(folder: Path) -> Iterator[str]:
    """Does one step after another, and says what each has done."""
    protocol = load_design("full")
    with open_store(folder / "demo.db", create=True) as store:
        people = simulate_cohort(store, SimulationPlan(protocol, PARTICIPANTS, SEED, GAZE_HZ))
        yield f"{PARTICIPANTS} simulated participants played both studies, with simulated gaze: {store}"
        store_runs(store, MODELS["sarl"], dilemma_alone(protocol), MODEL_RUNS, SEED)
        yield f"The SARL model played the dilemma {MODEL_RUNS} times."
        yield f"All {verify_store(store)} sessions replay from their raw input."
        playlists = {part: playlist_of(store, people[0], part) for part in ("dilemma", "OG")}
        _write_excerpts(playlists, folder)
        yield f"A video of both tasks, with a picture of each: {folder / 'replay.mp4'}"
        study = Study(store, include=("simulated", "model"))
        export_study(study, folder / "export", "csv", overwrite=False)
        yield f"The tables, with their codebook: {folder / 'export'}"
        yield f"The report: {write_report(study, folder / REPORT).page}"


def _write_excerpts(playlists: dict[str, Playlist], folder: Path) -> None:
    frames = (playlist.frame(number) for playlist in playlists.values() for number in range(_EXCERPT_S * FPS))
    write_video(folder / "replay.mp4", frames, FPS)
    for name, playlist in playlists.items():
        Image.fromarray(playlist.frame(FPS)).save(folder / f"{name}.png")
