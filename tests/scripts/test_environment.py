"""The set-up script, with a stand-in for uv."""

import importlib.util
import io
import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.shared import CHECKOUT


def copy_of_the_script(checkout, platform="linux"):
    """The script in a checkout of its own. Its `commands` are those that it gave to uv."""
    (checkout / "scripts").mkdir(parents=True, exist_ok=True)
    for name in ("setup.cfg", "pyproject.toml", "scripts/constraints.txt", "scripts/environment.py"):
        shutil.copy(CHECKOUT / name, checkout / name)
    spec = importlib.util.spec_from_file_location("environment", checkout / "scripts" / "environment.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)

    def uv(command, cwd):
        script.commands.append(command[1:])
        if command[1] == "venv":
            shutil.rmtree(command[-1], ignore_errors=True)
            python = Path(script.program("python", Path(command[-1])))
            python.parent.mkdir(parents=True)
            python.touch()
        return Path(command[-1], "broken").exists()

    script.commands, script.subprocess = [], SimpleNamespace(call=uv)
    script.sys = SimpleNamespace(platform=platform, exit=sys.exit, stdout=None)
    script.shutil = SimpleNamespace(which=lambda name: name if name == "uv" or Path(name).is_file() else None)
    return script


def lab_package(folder):
    folder.mkdir(parents=True)
    (folder / "pyproject.toml").write_text("[project]\n", encoding="utf-8")
    return folder


def installs_of(folder, script):
    return sum(command[-1] == str(folder) for command in script.commands)


@pytest.mark.parametrize(("platform", "python"), [("win32", "Scripts/python.exe"), ("darwin", "bin/python")])
def test_an_environment_is_made_once_and_again_only_if_its_python_is_gone(tmp_path, platform, python):
    script = copy_of_the_script(tmp_path, platform)
    for extras in (["lsl"], ["agents"], ["lsl"]):
        script.set_up(extras, [])
    assert [command[0] for command in script.commands] == ["venv", "pip", "pip"]
    (tmp_path / ".venv" / python).unlink()
    for extras in (["lsl"], ["agents"]):
        script.set_up(extras, [])
    assert [command[0] for command in script.commands[3:]] == ["venv", "pip"]
    assert script.commands[-1][-1] == ".[agents,lsl]"


def test_the_tobii_sdk_gets_a_python_of_its_own_once(tmp_path, monkeypatch):
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / "none"))
    script = copy_of_the_script(tmp_path)
    for extras in ["lsl", "tobii"], ["lsl"], ["tobii"]:
        script.set_up(extras, [])
    _, playlab, environment, sdk = script.commands
    assert playlab[-1] == ".[lsl]"
    assert environment[-2:] == ["3.10", str(tmp_path / ".venv" / "tobii")]
    assert sdk[-2:] == (environment[-1], "tobii-research==2.1.0")


def test_without_python_310_only_who_asked_for_tobii_is_stopped(tmp_path):
    script = copy_of_the_script(tmp_path)
    script.set_up([], [])
    script.subprocess.call = lambda command, cwd: 2
    assert not script.install_tobii_sdk()
    script.set_up([], [])
    with pytest.raises(SystemExit, match=r"needs Python 3\.10"):
        script.set_up(["tobii"], [])


def test_a_path_outside_the_code_page_is_printed(tmp_path, monkeypatch):
    script, output = copy_of_the_script(tmp_path / "Çağrı Lab"), io.BytesIO()
    script.sys.stdout = io.TextIOWrapper(output, "cp1252")
    monkeypatch.setattr(sys, "stdout", script.sys.stdout)
    script.set_up([], [])
    assert r"Ça\u011fr\u0131 Lab" in output.getvalue().decode("cp1252")


def test_a_lab_package_stays_installed_through_updates_edits_and_a_new_environment(tmp_path):
    script, package = copy_of_the_script(tmp_path / "playlab"), lab_package(tmp_path / "моя задача")
    script.set_up([], [])
    script.install_lab_package(package)
    script.set_up([], [])
    assert installs_of(package, script) == 1
    assert script.commands[-1][-4:] == ["--editable", ".", "--editable", str(package)]
    changes = [
        lambda: (script.CHECKOUT / "setup.cfg").write_text("[metadata]", encoding="utf-8"),
        lambda: (package / "pyproject.toml").write_text("[project.entry-points]", encoding="utf-8"),
        lambda: shutil.rmtree(script.ENVIRONMENT),
    ]
    for count, change in enumerate(changes, 2):
        change()
        script.set_up([], [])
        script.set_up([], [])
        assert installs_of(package, script) == count


def test_a_package_inside_the_checkout_moves_with_it(tmp_path):
    script = copy_of_the_script(tmp_path / "old")
    script.set_up([], [])
    script.install_lab_package(lab_package(tmp_path / "old" / "task"))
    script = copy_of_the_script((tmp_path / "old").rename(tmp_path / "new"))
    script.set_up([], [])
    assert installs_of(tmp_path / "new" / "task", script) == 1


def test_a_package_that_fails_is_not_kept_and_one_that_went_stops_nothing(tmp_path, capsys):
    script, package = copy_of_the_script(tmp_path / "playlab"), lab_package(tmp_path / "task")
    script.set_up([], [])
    with pytest.raises(SystemExit, match=r"no pyproject\.toml"):
        script.install_lab_package(tmp_path)
    (package / "broken").touch()
    with pytest.raises(SystemExit, match="could not be installed"):
        script.install_lab_package(package)
    script.set_up([], [])
    assert installs_of(package, script) == 1

    (package / "broken").unlink()
    script.install_lab_package(package)
    shutil.rmtree(package)
    script.set_up([], [])
    assert "--uninstall" in capsys.readouterr().out
    listing = [{"name": "task", "editable_project_location": str(package)}]
    script.subprocess.check_output = lambda _: json.dumps(listing)
    script.uninstall_lab_package(package)
    assert (script.commands[-1][1], script.commands[-1][-1]) == ("uninstall", "task")
    script.set_up([], [])
    assert "--uninstall" not in capsys.readouterr().out
