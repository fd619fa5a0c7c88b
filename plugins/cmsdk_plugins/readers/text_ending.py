"""The last rows of a text file, which show whether it was cut short."""

import os
import re
from pathlib import Path

from cmsdk import ReadError
from cmsdk_plugins.readers import cells, delimited

_TAIL_BYTES = 1 << 13
_ROWS_THAT_SHOW_A_FORMAT = 48
_PART_OF_A_ROW = re.compile(r'[\s,;|"]*[-+\d][-+\d\s.,;|:/"eET]*')


def last_row(path: Path, separator: str) -> list[str]:
    """The cells of the last line that has any. Raises ReadError if that line is cut short."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        tail = file.read().decode(errors="replace")
    if tail.endswith("\0\0"):
        raise ReadError(
            "It is truncated: it ends in zero bytes, as after a power cut. Copy it again, or "
            "remove them."
        )
    *lines, last = tail.rstrip("\r\n").splitlines() or [""]
    row = delimited.split(separator, last)
    if tail.endswith(("\n", "\r")):
        return row
    rows = [delimited.split(separator, line) for line in lines[1:][-_ROWS_THAT_SHOW_A_FORMAT:]]
    if rows and _PART_OF_A_ROW.fullmatch(last) and _is_cut(row, rows):
        raise ReadError(
            f"It is truncated: it stops in the middle of its last line, {last[:60]!r}. "
            "Copy it again, or remove that line."
        )
    return row


def _is_cut(row: list[str], earlier: list[list[str]]) -> bool:
    counts = [_filled(one) for one in earlier if _filled(one)]
    if counts and _filled(row) < min(counts):
        return True
    # Where every number has as many decimals, zeros included, one with fewer has lost them.
    at = len(row) - 1
    endings = [_ending(one[at]) for one in earlier if len(one) > at]
    padded = any(re.match(r"\d+0([eE]|$)", ending) for ending in endings)
    fixed = padded and len(endings) == _ROWS_THAT_SHOW_A_FORMAT and len({*map(len, endings)}) == 1
    return fixed and len(_ending(row[at])) < len(endings[0])


def _filled(row: list[str]) -> int:
    return sum(cells.kind(cell) in ("number", "stamp") for cell in row)


def _ending(cell: str) -> str:
    """What follows the decimal mark."""
    return cell.strip().replace(",", ".").partition(".")[2]
