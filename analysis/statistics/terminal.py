"""Results laid out for a terminal."""

import textwrap
from collections.abc import Sequence

TEXT_WIDTH = 110


def wrap(text: str) -> str:
    """A paragraph whose further lines are indented."""
    return textwrap.fill(text, TEXT_WIDTH, subsequent_indent="  ")


def grid(rows: Sequence[Sequence[str]], label_columns: int) -> list[str]:
    """The lines of a table whose first row is its header. Labels align left, and the other columns right."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if place < label_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    return [lines[0], "-" * len(lines[0]), *lines[1:]]
