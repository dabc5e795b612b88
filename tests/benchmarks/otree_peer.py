"""The same dilemma on oTree's live pages. oTree is installed outside the project, in the user's cache."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

import psutil
from platformdirs import user_cache_path
from playwright.sync_api import sync_playwright

from tests.support.console import QUIET_CHROMIUM
from tests.support.display import wait_for

VERSION = "6.0.15"
HOME = user_cache_path("playlab-benchmarks") / f"otree-{VERSION}"
SERVER = "http://127.0.0.1:8000"  # in a namespace of the benchmark's own
FILES = {
    "_static/empty.css": "",
    "settings.py": """
SESSION_CONFIGS = [dict(name="dilemma", app_sequence=["dilemma"], num_demo_participants=2)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, USE_POINTS, SECRET_KEY = "en", "EUR", True, "benchmark"
""",
    "dilemma/__init__.py": """
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "dilemma", 2, 1

class Subsession(BaseSubsession):
    pass

class Group(BaseGroup):
    pass

class Player(BasePlayer):
    move = models.StringField(initial="")

class Round(ExtraModel):
    group = models.Link(Group)
    moves = models.StringField()

class Play(Page):
    @staticmethod
    def live_method(player, move):
        player.move, [other] = move, player.get_others_in_group()
        if other.move:
            Round.create(group=player.group, moves=move + other.move)
            replies = {player.id_in_group: other.move, other.id_in_group: move}
            player.move = other.move = ""
            return replies

page_sequence = [Play]
""",
    "dilemma/Play.html": """
{{ block content }}
<button type="button" id="move" onclick="clicked = now(); liveSend('C')">1</button>
<script>
const now = () => performance.timeOrigin + performance.now();
var clicked, received = [];
function liveRecv() { received.push(now()); }
</script>
{{ endblock }}
""",
}


def install():
    if not (HOME / "bin" / "otree").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", HOME], check=True)
        subprocess.run([HOME / "bin" / "pip", "install", "-qq", f"otree=={VERSION}"], check=True)


@contextmanager
def _server(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    env = os.environ | {"OTREE_PRODUCTION": "1", "PATH": f"{HOME / 'bin'}:{os.environ['PATH']}"}
    command = ["otree", "prodserver", SERVER.removeprefix("http://")]
    with psutil.Popen(
        command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield
        finally:
            for process in (*server.children(recursive=True), server):
                process.kill()


def _new_session():
    body = json.dumps({"session_config_name": "dilemma", "num_participants": 2}).encode()
    request = urllib.request.Request(f"{SERVER}/api/sessions", body, {"Content-Type": "application/json"})
    with (
        suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer,
    ):
        return json.load(answer)["session_wide_url"]


def latencies_ms(folder, rounds):
    """From the later click until both pages have received the result, which the server has stored."""
    with _server(folder), sync_playwright() as playwright:
        address = wait_for(_new_session, "oTree", step_s=0.5)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        pages, found = [browser.new_page() for _ in range(2)], []
        for page in pages:
            page.goto(address)
            page.wait_for_function("window.liveSocket?.readyState === 1")
        for number in range(rounds):
            for page in pages[:: 1 if number % 2 else -1]:
                # By a timer, so that the browser's driver is idle meanwhile.
                page.evaluate("void setTimeout(() => document.getElementById('move').click(), 50)")
                page.wait_for_timeout(150)
            for page in pages:
                page.wait_for_function(f"received.length > {number}")
            clicks, receipts = zip(
                *(page.evaluate("[clicked, received.at(-1)]") for page in pages), strict=True
            )
            found.append(max(receipts) - max(clicks))
        browser.close()
    return found
