import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from app.doctor import disk
from app.doctor.disk import folder_finding, space_finding
from app.doctor.screen import Display, timing_findings
from experiment_protocols.equipment.station import Station
from participants_db.preferences import confirm_station
from participants_db.store import open_store
from tests.support.display import x_display

GB = 2**30


def verdicts(hz, game_hz, intervals, polls=(0.2,) * 200):
    found = timing_findings(Display((800, 600), "A card", hz, game_hz, intervals, polls))
    return {finding.topic: (finding.verdict, finding.text) for finding in found}


def test_refresh_dropped_frames_and_slow_input_are_told():
    steady = [1000 / 144] * 180
    found = verdicts(144, 144, steady)
    assert {verdict for verdict, _ in found.values()} == {"ok"}
    assert (found["Refresh"][1], found["Dropped frames"][1]) == (
        "144 Hz.",
        "0 of 180 came late; the longest took 7 ms.",
    )
    late = verdicts(144, 144, steady[5:] + [14] * 5)["Dropped frames"]
    assert late[0] == "warning" and "5 of 180" in late[1]
    assert "30 Hz. Set the screen" in verdicts(30, 30, [33.3] * 180)["Refresh"][1]
    assert "onsets may be a frame off" in verdicts(None, None, steady)["Refresh"][1]
    assert "may tear" in verdicts(144, None, steady)["Refresh"][1]
    assert verdicts(144, 144, steady, [15.6] * 200)["Input"][0] == "warning"


@pytest.mark.parametrize(
    ("free", "store", "verdict"), [(50, 1, "ok"), (10, 5, "warning"), (1, 0, "warning"), (0.2, 0, "problem")]
)
def test_disk_space_leaves_room_for_backups(free, store, verdict):
    assert space_finding(free * GB, store * GB).verdict == verdict


@pytest.mark.parametrize("name", ["Dropbox", "OneDrive - University", "Library/CloudStorage", "team"])
def test_a_synced_folder_is_a_problem(tmp_path, name):
    (tmp_path / "team" / ".stfolder").mkdir(parents=True)
    assert "is synced" in folder_finding(tmp_path / name / "study").text
    assert folder_finding(tmp_path / "study").verdict == "ok"


@pytest.mark.parametrize(("fstype", "opts"), [("nfs4", "rw"), ("fuse.sshfs", "rw"), ("NTFS", "rw,remote")])
def test_a_network_folder_is_a_problem(tmp_path, monkeypatch, fstype, opts):
    mounts = [
        SimpleNamespace(mountpoint=str(tmp_path / "share"), fstype=fstype, opts=opts),
        SimpleNamespace(mountpoint=tmp_path.anchor, fstype="ext4", opts="rw"),
    ]
    monkeypatch.setattr(disk.psutil, "disk_partitions", lambda all: mounts)
    assert "on the network" in folder_finding(tmp_path / "share" / "study").text
    assert folder_finding(tmp_path / "shared").verdict == "ok"


def test_the_command_measures_a_real_screen_and_names_what_to_fix(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        confirm_station(store, Station(distance_cm=300, tracker=f"asl:{tmp_path / 'no-port'}"))
    with x_display((800, 600)) as display:
        command = [
            sys.executable,
            "-m",
            "app",
            "doctor",
            "--json",
            "--db",
            str(store),
            "--out",
            tmp_path / "station.txt",
        ]
        done = subprocess.run(command, env=display.env, capture_output=True, text=True)
    findings = {finding["topic"]: finding for finding in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1 and done.stderr.endswith("participant comes: screen, tracker.\n")
    assert "800 x 600 pixels" in findings["Screen"]["text"]
    assert "seat the participant closer" in findings["Screen"]["text"]
    assert "of 180 came late" in findings["Dropped frames"]["text"]
    assert findings["Store"]["verdict"] == findings["Folder"]["verdict"] == "ok"
    report = (tmp_path / "station.txt").read_text(encoding="utf-8")
    assert all(finding["text"] in report for finding in findings.values())
    assert "Playlab 0." in findings["Software"]["text"] and "99th percentile" in findings["Input"]["text"]
