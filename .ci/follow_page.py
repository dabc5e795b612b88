"""Runs the `sh` blocks of a page of the docs as they are written, up to the first command that fails."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PLAYLAB = 'playlab() { python3 scripts/start.py "$@"; }'  # as the README says

page = Path(sys.argv[1])
blocks = re.findall(r"^ *```sh\n(.*?)^ *```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
if not blocks:
    sys.exit(f"{page} has no sh block.")
with tempfile.TemporaryDirectory() as folder:
    # What the commands write stays out of the checkout and out of your own store.
    for name in ("scripts", "docs"):
        Path(folder, name).symlink_to(CHECKOUT / name)
    command = ["bash", "-euxo", "pipefail", "-c", "\n".join([PLAYLAB, *blocks])]
    variables = {**os.environ, "PLAYLAB_DB": str(Path(folder, "default", "playlab.db"))}
    sys.exit(subprocess.call(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL))
