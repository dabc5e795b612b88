import csv
import json
import shutil

import imageio_ffmpeg
import pytest

from app.cli.commands import agent
from app.cli.main import main
from tests.support.agents import tiny_protocol_file
from tests.support.cluster import loopback_cluster


def playlab(*words):
    return main([str(word) for word in words])


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setattr(agent, "find_spec", lambda name: None)
    for words in (["train", "explorer"], ["sweep"], ["evaluate"]):
        assert playlab("agent", *words) == 1
        assert "extra `agents`" in capsys.readouterr().err


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with a tiny protocol and a store of simulated people who played it."""
    pytest.importorskip("gymnasium", reason="needs the extra `agents`")
    pytest.importorskip("optax", reason="needs the extra `agents`")
    folder = tmp_path_factory.mktemp("лаборатория 1")
    playlab(
        "simulate", "--participants", 16, "--protocol", tiny_protocol_file(folder), "--db", folder / "lab.db"
    )
    return folder


def options(lab):
    return "--protocol", lab / "tiny.toml", "--db", lab / "lab.db"


def result(folder):
    return json.loads((folder / "run.json").read_text(encoding="utf-8"))["result"]


@pytest.fixture(scope="module")
def explorer(lab):
    assert (
        playlab("agent", "train", "explorer", "--length", 0.05, "--out", lab / "explorer", *options(lab)) == 0
    )
    return lab / "explorer"


def test_one_command_trains_an_agent_that_reaches_the_princess_and_films_it(explorer):
    assert result(explorer)["as_people"] >= 90
    assert result(explorer)["ten_starts"] >= 80
    assert 4 < imageio_ffmpeg.count_frames_and_secs(explorer / "video.mp4")[1] < 30
    assert (explorer / "filters.png").read_bytes().startswith(b"\x89PNG")


def test_a_clone_trained_on_a_cluster_finishes_and_says_that_its_teachers_were_simulated(lab, capsys):
    with loopback_cluster(workers=1, processes=False) as cluster:
        words = "--seeds", 1, "--scheduler", cluster.scheduler_address, "--length", 0.08, "--out", lab
        assert playlab("agent", "sweep", "clone", *words, *options(lab)) == 0
    assert "games of simulated participants" in " ".join(capsys.readouterr().out.split())
    assert result(lab / "clone-OG-1")["as_people"] >= 80


def test_every_other_recipe_runs_through_a_sweep(lab, tmp_path, monkeypatch, capsys):
    from analysis.agents.learning import scales
    from analysis.agents.training import recipes

    assert tuple(recipes.RECIPES) == agent.RECIPES
    monkeypatch.setitem(
        scales.SCALES, "default", scales.SCALES["default"].model_copy(update={"test_runs": 16})
    )
    monkeypatch.setattr(recipes, "LEARNED_SHARE", 0)
    others = [name for name in agent.RECIPES if name not in ("clone", "explorer")]
    words = "--seeds", 1, "--cores", 1, "--length", 0.002, "--out", tmp_path
    protocol = tiny_protocol_file(tmp_path, time_limit_s=5)  # untrained agents play their tests to the end
    assert playlab("agent", "sweep", *others, *words, "--protocol", protocol, "--db", lab / "lab.db") == 0
    printed = capsys.readouterr().out
    assert all(f"\n{name}-OG " in printed for name in others)
    assert result(tmp_path / "mini-games-OG-1")["notes"][0].endswith("joined.")


def test_evaluated_games_verify_export_and_stand_beside_peoples(lab, explorer, tmp_path, capsys):
    db = shutil.copy(lab / "lab.db", tmp_path)
    for _ in range(2):
        assert playlab("agent", "evaluate", explorer, "--episodes", 3, "--db", db) == 0
    assert "Simulated participants" in capsys.readouterr().out
    assert playlab("verify", "--db", db) == 0
    assert playlab("export", "--db", db, "--include", "model", "--out", tmp_path / "tables") == 0
    with (tmp_path / "tables" / "platformer_games.csv").open(encoding="utf-8-sig") as file:
        games = list(csv.DictReader(file))
    assert [(game["game"], game["success"]) for game in games] == [("OG", "1")] * 6
    assert [game["time_s"] for game in games[:3]] != [game["time_s"] for game in games[3:]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explorer", "--seed", 2], "differs in: seed, scale"),
        (["clone", "--protocol", "full"], "no demonstrations"),
        (["explorer", "--version", "XX"], "no version 'XX'"),
        (["crop", "--input", "screen"], "has its own input"),
    ],
)
def test_a_mistake_is_named_and_costs_no_agent(lab, explorer, words, message, capsys):
    before = (explorer / "agent.npz").read_bytes()
    usual = options(lab)[2:] if "--protocol" in words else options(lab)
    assert playlab("agent", "train", *usual, *words, "--out", explorer) == 1
    assert message in capsys.readouterr().err
    assert (explorer / "agent.npz").read_bytes() == before


def test_a_mismatched_or_missing_agent_stores_nothing(explorer, tmp_path, capsys):
    run_file = shutil.copytree(explorer, tmp_path / "edited") / "run.json"
    run_file.write_text(run_file.read_text("utf-8").replace('"frames": 2', '"frames": 3'), "utf-8")
    for folder, message in ((run_file.parent, "does not match"), (tmp_path / "none", "holds no agent")):
        assert playlab("agent", "evaluate", explorer, folder, "--db", tmp_path / "new.db") == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "new.db").exists()
