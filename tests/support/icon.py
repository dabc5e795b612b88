"""The browser's end of the desktop icon."""

import http.client
import sys
from contextlib import closing
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.support.console import Console
from tests.support.display import wait_for

_NOTING = "import sys\nwith open(__file__ + '.links', 'a') as links: print(sys.argv[1], file=links)\n"


class Browser:
    """Takes the place of the user's browser in a process that has the variables in `env`."""

    def __init__(self, folder):
        (script := folder / "browser.py").write_text(_NOTING)
        self.env = {"BROWSER": f'"{Path(sys.executable).as_posix()}" "{script.as_posix()}" %s'}
        self._file, self.links = folder / "browser.py.links", []
        self._file.touch()

    def next_tab(self):
        """Follows the next link that the browser is given. Returns the console, or else the page's text."""
        fresh = wait_for(lambda: self._file.read_text().split("\n")[len(self.links) : -1], "a tab", 300)
        self.links.append(fresh[0])
        link = urlsplit(fresh[0])
        with closing(http.client.HTTPConnection(link.netloc)) as connection:
            connection.request("GET", link.path)
            response = connection.getresponse()
            address, page = response.getheader("Location"), response.read().decode()
        return Console(SimpleNamespace(stdout=StringIO(f"The console\n{address}\n"))) if address else page
