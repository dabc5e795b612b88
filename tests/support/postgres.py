"""A real PostgreSQL server on loopback, for as long as a block lasts."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "s3cret-word"


@contextmanager
def postgres_server():
    """Yields a function that makes an empty database and returns its URL."""
    psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    on_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or next(reversed(on_debian), None)):
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # the server refuses root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def run(program, *words):
        subprocess.run(
            [Path(initdb).with_name(program), "-D", "data", *words],
            **{"cwd": folder, "user": user, "check": True, "stdout": subprocess.DEVNULL},
        )

    def new_database():
        name = f"lab{next(numbers)}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    url, numbers = f"postgresql://lab:{PASSWORD}@127.0.0.1:{port}", count()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        # A language's collation, as on a real server, sorts text unlike SQLite.
        language = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        run("initdb", "-U", "lab", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N", *language)
        options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
