"""A real console, and two ways to visit it: Chromium, or requests like those of its page."""

import json
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import psutil
import pytest

WATCHING_S = 0.2  # as in app/console/static/live.js
QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


class Console:
    def __init__(self, process):
        self.process = process
        greeting = process.stdout.readline()
        assert greeting.startswith("The console"), greeting
        self.address = process.stdout.readline().strip()
        self.root = self.address.partition("/?")[0]
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self._opener.open(self.address).close()

    def ask(self, path, /, **form):
        """A POST if there is a form."""
        body = urlencode(form).encode() if form else None
        request = urllib.request.Request(self.root + path, body, {"Accept": "application/json"})
        with self._opener.open(request) as response:
            return json.load(response)

    def page(self, path):
        with self._opener.open(self.root + path) as response:
            return response.read()

    def news(self, code):
        return self.ask(f"/live?{urlencode({'watch': code})}")

    def commands(self, word):
        """The processes that it started with this word on their command line."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if word in child.cmdline():
                    found.append(child)
        return found


@contextmanager
def running_console(db, env=None, options=("--no-browser",)):
    """Leaving the block also ends whatever the console started."""
    command = [sys.executable, "-m", "app", "console", *options, "--db", str(db)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Console(process)
        finally:
            if process.poll() is None:
                children = psutil.Process(process.pid).children(recursive=True)
                process.terminate()
                for child in children:
                    with suppress(psutil.NoSuchProcess):
                        child.kill()


@contextmanager
def watching(db, code):
    """Polls as the session's open page does, from before it starts. Yields the replies so far."""
    replies, done = [], threading.Event()

    def poll():
        while not done.wait(WATCHING_S):
            replies.append(console.news(code))

    with running_console(db) as console:
        poller = threading.Thread(target=poll)
        poller.start()
        try:
            yield replies
        finally:
            done.set()
            poller.join()


@contextmanager
def browser_page():
    """A page that fails the test on an error in a script or the server, or on a request to elsewhere."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the console is tested in Chromium, which is not on the PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        page.on("response", lambda answer: answer.status < 500 or faults.append(answer.url))
        yield page
        browser.close()
    assert not faults, faults
