"""What one cell of a text file or a sheet holds."""

import math
import re
from typing import Any

from cmsdk_plugins.readers.stamps import STAMP

_MISSING = re.compile(r"|-+|\?|n/?a|none|null|#n/a|#n[av]|#[a-z/0]+[!?]|-?1\.#\w+", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,'\s])\d{3}((?P=mark)\d{3})*([.,]\d+)?")
_SPELLINGS = str.maketrans({"\u2212": "-", "\u2019": "'", "D": "e", "d": "e", "∞": "inf"})
_COMMENT = re.compile(r"\s*(#|%|//|;[A-Za-z][^;]*$)")
_ERROR_WORD = re.compile(r"[-+]?(err(or)?|over(flow|load|range)?|ovld?|invalid)", re.IGNORECASE)
# Digits with something amiss among them: no word, no date, and no name such as "101A" or "P1.2".
_MANGLED = re.compile(
    r"(?!.*[^\W\d]{2}|\d{4}[-/.]\d\d?[-/.]\d\d?$|\d\d?[-/.]\d\d?[-/.]\d{4}$|[A-Z]\d+\.\d$)"
    r"(.*\d[.,]\d.*|[-+]?\d+[^\d\s]\d+.?)"
)


def number(cell: Any) -> float | None:
    """The number in a cell, with a decimal point or comma. None if it holds something else."""
    try:
        return float(cell)
    except (ValueError, TypeError):
        text = str(cell).strip().translate(_SPELLINGS)
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[2] or grouped[3] or grouped["mark"] not in ".,"):
        text = (
            text.replace(grouped["mark"], "") if grouped["mark"] not in (grouped[3] or "") else ""
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def number_or_missing(cell: Any) -> float | None:
    """As `number`, with NaN for an empty cell or a word such as "N/A"."""
    value = number(cell)
    return math.nan if value is None and kind(str(cell)) == "missing" else value


def kind(cell: str) -> str:
    """One of "number", "stamp", "missing" and "text"."""
    if number(cell) is not None:
        return "number"
    text = cell.strip()
    if STAMP.fullmatch(text):
        return "stamp"
    return "missing" if _MISSING.fullmatch(text) else "text"


def is_spoilt(cell: str) -> bool:
    """Whether this is what became of a sample, rather than a name or a remark."""
    text = cell.strip()[:60]
    return kind(text) == "text" and bool(_ERROR_WORD.fullmatch(text) or _MANGLED.fullmatch(text))


def is_comment(first_cell: Any) -> bool:
    """Whether a row that starts with this cell is a comment. "#N/A" is a missing value."""
    text = str(first_cell)
    return _COMMENT.match(text) is not None and not _MISSING.fullmatch(text.strip())


def trimmed(row: list[Any]) -> list[Any]:
    """The row without the empty cells at its end."""
    end = len(row)
    while end and not str(row[end - 1]).strip():
        end -= 1
    return row[:end]
