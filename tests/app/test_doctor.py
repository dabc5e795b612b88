import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from app import doctor
from app.doctor import Frames, folder_finding, frame_findings, space_finding
from experiment_protocols.equipment.station import Station
from participants_db.preferences import confirm_station
from participants_db.store import open_store
from tests.support.display import x_display

GB = 2**30


def verdicts(intervals, paused):
    return [
        (finding.verdict, finding.text) for finding in frame_findings(Frames((800, 600), intervals, paused))
    ]


def test_refresh_and_dropped_frames_are_told_from_the_intervals():
    steady = [1000 / 60] * 180
    assert verdicts(steady, steady) == [
        ("ok", "60 Hz."),
        ("ok", "0 of 180 came late; the longest took 17 ms."),
    ]
    late = verdicts(steady[5:] + [50] * 5, steady)[1]
    assert late[0] == "warning" and "5 of 180" in late[1]
    assert "30 Hz. Set the screen" in verdicts([33.3] * 180, [33.3] * 45)[0][1]
    assert "vertical sync" in verdicts(steady, [23.4] * 45)[0][1]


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
    monkeypatch.setattr(doctor.psutil, "disk_partitions", lambda all: mounts)
    assert "on the network" in folder_finding(tmp_path / "share" / "study").text
    assert folder_finding(tmp_path / "shared").verdict == "ok"


def test_the_command_measures_a_real_screen_and_names_what_to_fix(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        confirm_station(store, Station(distance_cm=300, tracker=f"asl:{tmp_path / 'no-port'}"))
    with x_display((800, 600)) as display:
        command = [sys.executable, "-m", "app", "doctor", "--json", "--db", str(store)]
        done = subprocess.run(command, env=display.env, capture_output=True, text=True)
    findings = {finding["topic"]: finding for finding in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1 and done.stderr.endswith("participant comes: screen, tracker.\n")
    assert "800 x 600 pixels" in findings["Screen"]["text"]
    assert "seat the participant closer" in findings["Screen"]["text"]
    assert "of 180 came late" in findings["Dropped frames"]["text"]
    assert findings["Store"]["verdict"] == findings["Folder"]["verdict"] == "ok"
