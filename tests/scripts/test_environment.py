"""The set-up script, with a stand-in for uv."""

import importlib.util
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.shared import CHECKOUT


@pytest.mark.parametrize(("platform", "python"), [("win32", "Scripts/python.exe"), ("darwin", "bin/python")])
def test_an_environment_is_made_once_and_again_only_if_its_python_is_gone(tmp_path, platform, python):
    (tmp_path / "scripts").mkdir()
    for name in ("setup.cfg", "pyproject.toml", "scripts/constraints.txt", "scripts/environment.py"):
        shutil.copy(CHECKOUT / name, tmp_path / name)
    spec = importlib.util.spec_from_file_location("environment", tmp_path / "scripts" / "environment.py")
    script, steps, python = importlib.util.module_from_spec(spec), [], tmp_path / ".venv" / python
    spec.loader.exec_module(script)

    def uv(_, step, *words):
        steps.append(step)
        python.parent.mkdir(parents=True, exist_ok=True)
        python.touch()

    script._run, script.sys = uv, SimpleNamespace(platform=platform)
    script.shutil = SimpleNamespace(which=lambda name: name == "uv" or Path(name).is_file())
    for extras in (["lsl"], ["agents"], ["lsl"]):
        script.set_up(extras, [])
    assert steps == ["venv", "pip", "pip"]
    python.unlink()
    for extras in (["lsl"], ["agents"]):
        script.set_up(extras, [])
    assert steps[3:] == ["venv", "pip", "pip"]
