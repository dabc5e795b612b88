"""The bytes and text of a file that a user brings, gzipped or not, within a limit of size."""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import charset_normalizer

from experiment_protocols.errors import PlaylabError

MEGABYTE = 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


def read_text(path: Path | str, max_mb: int = 50) -> str:
    """Every line ends as a line feed."""
    return decode(Path(path), read_bytes(Path(path), max_mb))


def read_start(path: Path, byte_count: int) -> bytes:
    with _unpacked(path) as file:
        return file.read(byte_count)


def read_bytes(path: Path, max_mb: int) -> bytes:
    with _unpacked(path) as file:
        file.seek(max_mb * MEGABYTE)  # so that a refusal takes no memory
        if file.read(1):
            raise too_large(path, f"{max_mb:,} MB")
        file.seek(0)
        return file.read()


def decode(path: Path, data: bytes) -> str:
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # Its ranking is made for prose. Among numbers, one minus sign in UTF-8 can rank below a code page.
    match = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if match is None:
        raise PlaylabError(f"{path} is not text that Playlab can read. Save it as CSV (UTF-8).")
    return str(match).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def too_large(path: Path, limit: str) -> PlaylabError:
    return PlaylabError(f"{path} holds more than the limit of {limit}. Split it, or remove what is unused.")


@contextmanager
def _unpacked(path: Path) -> Iterator[BufferedIOBase]:
    if not path.is_file():
        raise PlaylabError(f"{path} is not a file. Check the path.")
    with path.open("rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise PlaylabError(f"{path} is a damaged gzip file. Copy or compress it again.") from None
