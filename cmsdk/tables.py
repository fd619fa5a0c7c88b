"""Small tables that people type or export from a spreadsheet: manifests and bearing catalogues."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from cmsdk.errors import ReadError

_MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_GROUPED = re.compile(r"[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")  # noqa: RUF001
_POSSIBLY_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def read_table(path: Path, required: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by column name, in lower case with underscores.

    The header is the first line that holds the `required` names, and it settles the separator.
    Lines above it, blank rows and lines that start with # are not rows.
    """
    lines = _lines(path)
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            header = [_column_name(cell) for cell in line.split(separator)]
            if set(required) <= set(header):
                return list(_rows(path, lines, above, separator))
    raise ReadError(f"{path} needs a header line with the columns {' and '.join(required)}.")


def parse_number(text: str, column: str) -> float:
    """A cell's number, with a decimal point or comma. Raises ValueError with the cause."""
    plain = " ".join(text.split())
    if _GROUPED.fullmatch(plain):
        plain = re.sub(r"[^\d.,]", "", plain)
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise ValueError(
            f"{column} is {text!r}. Write a plain number, such as 1797 or 29.95."
        ) from None


def parse_large_number(text: str, column: str) -> float:
    """A rate or speed, where "12,000" or "1.797" may mean thousands and so is refused."""
    if match := _POSSIBLY_GROUPED.fullmatch(text):
        whole, decimal = text.replace(match[1], ""), text.replace(match[1], ".")
        raise ValueError(
            f"{column} is {text!r}, which can be read in two ways. Write {whole} or {decimal}0."
        )
    return parse_number(text, column)


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ReadError(f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a table.")
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except OSError as error:
        raise ReadError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ReadError(f"{path} is not UTF-8 text ({error}). Save it as CSV UTF-8.") from error


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().casefold())


def _rows(
    path: Path, lines: list[str], above: int, separator: str
) -> Iterator[tuple[int, dict[str, str]]]:
    records = _records(path, lines, above, separator)
    number, cells = next(records)
    header = [_column_name(cell) for cell in cells]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ReadError(f"{path}, line {number}: there are two columns named {repeated[0]!r}.")
    for number, cells in records:
        if not any(cells) or cells[0].startswith("#") or [*map(_column_name, cells)] == header:
            continue
        if any(cells[len(header) :]):
            raise ReadError(
                f"{path}, line {number}: {len(cells)} cells under {len(header)} column names. "
                f"Put quotes around a cell that contains {separator!r}."
            )
        cells += [""] * (len(header) - len(cells))
        yield number, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _records(
    path: Path, lines: list[str], above: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    number = above + 1
    try:
        for cells in reader:
            last = above + reader.line_num
            if last > number and "".join(lines[number - 1 : last]).count('"') % 2:
                raise csv.Error("a quote is never closed")  # It has swallowed the rows below.
            yield number, [cell.strip() for cell in cells]
            number = last + 1
    except csv.Error as error:
        raise ReadError(f"{path}, line {number}: {error}.") from error
