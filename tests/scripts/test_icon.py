"""The desktop icon and its launcher. tests/windows has the same on Windows, through the real start script."""

import configparser
import json
import os
import plistlib
import runpy
import shlex
import shutil
import subprocess
import sys
import urllib.request

import pytest
from PIL import Image

from tests.support.display import wait_for
from tests.support.icon import Browser
from tests.support.shared import CHECKOUT

SCRIPTS = CHECKOUT / "scripts"
AWKWARD = 'Çağrı\'s "Lab" $HOME 100% `x` \\n'
PRINT_ARGUMENTS = "import json, sys; open(sys.argv[1], 'w').write(json.dumps(sys.argv[2:]))"
CONSOLE = "import sys; from app.cli.main import main; sys.exit(main())"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it makes an icon on a Linux desktop")


@pytest.fixture
def icons(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_DESKTOP_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return runpy.run_path(str(SCRIPTS / "desktop_icon.py"))


def double_click(browser, folder, start_script, *words):
    (folder / "start.py").write_text(start_script, "utf-8")
    code = f"import launcher; launcher.START, launcher.PATIENCE_S = {str(folder / 'start.py')!r}, 0"
    private = dict.fromkeys(("XDG_CACHE_HOME", "LOCALAPPDATA"), str(folder))
    command = [sys.executable, "-c", f"{code}; launcher.launch({list(map(str, words))})"]
    return subprocess.Popen(command, cwd=SCRIPTS, env=os.environ | browser.env | private)


def test_a_second_double_click_leads_to_the_same_console_and_its_button_closes_it(tmp_path):
    browser, db = Browser(tmp_path), ("--db", tmp_path / "лаб.db")
    with double_click(browser, tmp_path, CONSOLE, *db) as first:
        console = browser.next_tab()
        try:
            with double_click(browser, tmp_path, CONSOLE, *db) as second:
                assert browser.next_tab().address == console.address
            assert second.returncode == 0
            assert "token" not in "".join(browser.links)
            with pytest.raises(OSError):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(browser.links[1])
        finally:
            console.ask("/station/close", close=1)
    assert first.returncode == 0


def test_a_long_set_up_and_its_failure_are_shown(tmp_path):
    browser = Browser(tmp_path)
    failing = f"""
import os, sys, time
print("Installing in <Çağrı>", flush=True)
while not os.path.exists({str(tmp_path / "seen")!r}):
    time.sleep(0.01)
sys.exit("Set-up stopped.")"""
    with double_click(browser, tmp_path, failing):
        waiting = browser.next_tab()
        (tmp_path / "seen").touch()
        failure = browser.next_tab()
    assert "being set up" in waiting and "Installing in &lt;Çağrı&gt;" in waiting
    assert "has stopped" in failure and "Set-up stopped." in failure


@linux_only
def test_unasked_no_desktop_is_made_and_no_icon_replaced(tmp_path, icons):
    def command():
        entry = configparser.ConfigParser(interpolation=None)
        entry.read(tmp_path / "Desktop" / "playlab.desktop", "utf-8")
        assert entry["Desktop Entry"]["Terminal"] == "false"
        return shlex.split(entry["Desktop Entry"]["Exec"])

    assert icons["make_icon"]("python", None, replace=False) is None
    (tmp_path / "Desktop").mkdir()
    icons["make_icon"]("first python", None, replace=False)
    assert "--icon" in icons["make_icon"]("second", None, replace=False)
    assert command() == ["first python", str(SCRIPTS / "launcher.py")]
    icons["make_icon"]("second", "~/lab.db", replace=True)
    assert command() == ["second", str(SCRIPTS / "launcher.py"), "--db", str(tmp_path / "lab.db")]


@linux_only
@pytest.mark.parametrize("kind", ["linux", "darwin"])
def test_the_icon_passes_any_path_on_as_it_is(tmp_path, icons, kind):
    name, make = icons["_KINDS"][kind]
    icon, seen = tmp_path / name, tmp_path / "seen.json"
    make(icon, [sys.executable, "-c", PRINT_ARGUMENTS, str(seen), AWKWARD])
    if kind == "darwin":
        about = plistlib.loads((icon / "Contents" / "Info.plist").read_bytes())
        assert Image.open(icon / "Contents" / "Resources" / f"{about['CFBundleIconFile']}.icns").getbbox()
        subprocess.run([icon / "Contents" / "MacOS" / about["CFBundleExecutable"]], check=True)
    elif shutil.which("gio"):
        subprocess.run(["gio", "launch", icon], check=True)
    else:
        pytest.skip("gio, which starts a desktop entry as GNOME does, is not installed")
    assert json.loads(wait_for(lambda: seen.exists() and seen.read_text(), "the program")) == [AWKWARD]
