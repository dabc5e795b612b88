import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import pytest

from app.cli.main import build_parser, main
from app.replay.playlist import SIZE, playlist_of
from participants_db.sessions import find_session
from participants_db.store import open_store
from tests.support.display import wait_for, x_display


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    (folder / "short.toml").write_text(
        "[dilemma]\ngames = [[70, 66, 12, 10]]\ntraining_games = 0\n"
        '[platformer]\ntime_limit_s = 2\nplay = ["OG", "NG"]'
    )
    words = ["--participants", "1", "--gaze", "--protocol", str(folder / "short.toml")]
    assert main(["simulate", *words, "--db", str(folder / "lab.db")]) == 0
    return str(folder / "lab.db")


def test_help_loads_no_heavy_library():
    code = "import sys; from app.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pydantic", "sqlalchemy", "psychopy", "pygame", "flask", "tqdm"} & set(
        loaded.split()
    )
    assert "simulate" in build_parser().format_help()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "playlab demo"),
        (["run", "--skip-intro"], "needs --pilot"),
        (["run", "--protocol", "ful"], "full, dilemma"),
        (["verify"], "There is no store"),
    ],
)
def test_errors_name_cause_and_remedy(words, complaint, capsys, monkeypatch):
    if not words and sys.platform != "linux":
        pytest.skip("only Linux can lack a display")
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(words) == 1
    assert complaint in capsys.readouterr().err


def test_simulated_people_cannot_be_resumed_or_replayed_in_games_they_skipped(db, capsys):
    assert main(["resume", "SIM001", "--db", db]) == 1
    assert main(["replay", "SIM001", "--game", "RG", "--db", db]) == 1
    complaints = capsys.readouterr().err
    assert "it is simulated" in complaints
    assert "Choose from dilemma, OG, NG" in complaints


def test_a_video_holds_the_whole_game_and_overwrites_nothing(db, tmp_path):
    words = ["replay", "sim001", "--game", "ng", "--video", str(tmp_path / "моя игра.mp4"), "--db", db]
    assert main(words) == 0
    assert main(words) == 1
    frames = imageio_ffmpeg.read_frames(str(tmp_path / "моя игра.mp4"))
    assert next(frames)["size"] == SIZE
    assert sum(1 for _ in frames) == 90  # two seconds of play, and one of the end
    assert len(list(tmp_path.iterdir())) == 1


def test_the_dilemmas_replay_shows_the_gaze(db):
    with open_store(db) as store:
        playlist = playlist_of(store, find_session(store, "SIM001"), "dilemma")
    places = [
        np.argwhere((playlist.frame(number) == (0xD6, 0x21, 0x7A)).all(axis=2)) for number in range(0, 60, 6)
    ]
    assert len({tuple(place.mean(axis=0).round(-1)) for place in places if len(place)}) > 2


def test_the_replay_window_plays_both_tasks_to_the_end(db):
    with x_display() as display:
        process = subprocess.Popen(
            [sys.executable, "-m", "app", "replay", "SIM001", "--db", db], env=display.env
        )

        def light_share():
            return (np.asarray(display.screenshot()) > 220).all(axis=2).mean()

        wait_for(lambda: light_share() > 0.3, "the dilemma")
        wait_for(lambda: 0 < light_share() < 0.1, "the platformer")
        assert process.wait(90) == 0


def test_the_demo_needs_no_display_and_ends_with_the_report(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 0
    assert capsys.readouterr().out.strip().endswith("report.html")
    report = (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")
    assert "24 simulated participants" in report
    assert "SARL" in report
    assert (tmp_path / "demo" / "export" / "aoi_looks.csv").exists()
    assert not (tmp_path / "default").exists()
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 1
