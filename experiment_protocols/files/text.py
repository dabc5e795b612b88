"""The bytes and text of a file that a user brings, gzipped or not, within a limit of size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import chardet

from experiment_protocols.errors import PlaylabError

MEGABYTE = 2**20
BLOCK_CHARACTERS = 2**20
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# Those of the shipped languages. Each further one makes wrong guesses about these more frequent.
CODE_PAGES = {
    "cp1252": "Windows-1252 (Western European)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1251": "Windows-1251 (Cyrillic)",
}
END_OF_FILE = "\x1a"  # Windows' `copy` adds it when it joins files


class NotTextError(PlaylabError):
    """The file is binary, or its text is damaged."""


class TextFile:
    """A text file that is read in blocks, so that a large one is never held whole.

    With `numbers_only`, the first megabyte settles the encoding, and later letters may come out wrong.
    """

    def __init__(self, path: Path, max_mb: int, numbers_only: bool = False) -> None:
        self.path = path
        self._errors = "replace" if numbers_only else "strict"
        with open_bytes(path, max_mb) as file:
            data = file.read(MEGABYTE if numbers_only else -1).removesuffix(END_OF_FILE.encode())
        self.encoding = chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=[*UNICODE, *CODE_PAGES], compat_names=False
        )["encoding"]
        if self.encoding is None:
            raise self._not_text()

    def blocks(self) -> Iterator[str]:
        """The text in blocks of whole lines. Every line ends as a line feed."""
        with open_bytes(self.path) as file, io.TextIOWrapper(file, self.encoding, self._errors) as text:
            try:
                while block := text.read(BLOCK_CHARACTERS):
                    if len(rest := text.readline(MEGABYTE)) == MEGABYTE:
                        raise too_large(self.path, "1 MB in a line")
                    yield (block + rest).removesuffix(END_OF_FILE)
            except UnicodeError:
                raise self._not_text() from None

    def _not_text(self) -> PlaylabError:
        return NotTextError(f"{self.path} is not text that Playlab can read. Save it as UTF-8 text or CSV.")


def read_text(path: Path | str, max_mb: int = 50) -> str:
    """The whole text. Every line ends as a line feed."""
    return "".join(TextFile(Path(path), max_mb).blocks())


@contextmanager
def open_bytes(path: Path, max_mb: int | None = None) -> Iterator[IO[bytes]]:
    """The file's content, unpacked if it is gzipped."""
    if not path.is_file():
        raise PlaylabError(f"{path} is not a file. Check the path.")
    with path.open("rb") as packed:
        file = gzip.GzipFile(fileobj=packed) if packed.peek(2)[:2] == b"\x1f\x8b" else packed
        try:
            if max_mb is not None:
                file.seek(max_mb * MEGABYTE)  # so that a refusal takes no memory
                if file.read(1):
                    raise too_large(path, f"{max_mb:,} MB")
                file.seek(0)
            yield cast(IO[bytes], file)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise PlaylabError(f"{path} is a damaged gzip file. Copy or compress it again.") from None


def too_large(path: Path, limit: str) -> PlaylabError:
    """The error for a file past a limit, which is given with its unit."""
    return PlaylabError(f"{path} holds more than the limit of {limit}. Split it, or remove what is unused.")
