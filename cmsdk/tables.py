"""Small tables that people type or export from a spreadsheet: manifests and bearing catalogues."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import Path

import attrs

from cmsdk.errors import ReadError

_MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_COMMENT = re.compile(r"#(?!\d+$)")  # "#2" is a name.
_GROUPED = re.compile(r"[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")  # noqa: RUF001
_POSSIBLY_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@attrs.frozen
class TextTable:
    """A table whose column names are in lower case, with underscores and without units.

    Attributes:
        rows: Each row's line number, and its cells by column name.
        units: The unit of each column that states one, in lower case.
    """

    rows: list[tuple[int, dict[str, str]]]
    units: dict[str, str]


def read_table(path: Path, required: Collection[str]) -> TextTable:
    """Read from the first line that holds the `required` names, which settles the separator.

    Blank rows, comments after # and a row of units under the header are not among the rows.
    """
    lines = _lines(path)
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            if set(required) <= {_heading(cell)[0] for cell in line.split(separator)}:
                return _table(path, _records(path, lines, above, separator), required)
    raise ReadError(f"{path} needs a header line that names: {', '.join(required)}.")


def is_filled(cell: str | None) -> bool:
    """Whether a cell holds a value, rather than nothing or a mark such as R's NA."""
    return (cell or "").casefold() not in ("", "-", "na", "n/a", "nan", "none", "null")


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


def parse_large_number(text: str, column: str, most: float) -> float:
    """A rate or speed. "12,000" or "1.797" may mean thousands, up to `most`, and is refused."""
    whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
    if _POSSIBLY_GROUPED.fullmatch(text) and int(whole) <= most:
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


def _heading(cell: str) -> tuple[str, str]:
    """The name and the unit in "Pitch diameter (mm)"."""
    name, *unit = re.split(r"[(\[]", cell.strip().strip('"').casefold(), maxsplit=1)
    return re.sub(r"[\s-]+", "_", name.strip(" _")), "".join(unit).strip(")] ")


def _table(
    path: Path, records: Iterator[tuple[int, list[str]]], required: Collection[str]
) -> TextTable:
    number, header = next(records)
    names = [_heading(cell)[0] for cell in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ReadError(f"{path}, line {number}: there are two columns named {repeated[0]!r}.")
    table = TextTable([], {name: unit for name, unit in map(_heading, header) if unit})
    for number, cells in records:
        if not any(cells) or _COMMENT.match(cells[0]) or cells == header:
            continue
        if any(cells[len(names) :]):
            raise ReadError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} column names. "
                "Put quotes around a cell that contains the separator."
            )
        row = {name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name}
        unnamed = not any(is_filled(row.get(name)) for name in required)
        if unnamed and not table.rows and not any(re.search(r"\d(?!/)", cell) for cell in cells):
            units = {name: cell.casefold().strip("()[]- ") for name, cell in row.items()}
            table.units.update({name: unit for name, unit in units.items() if unit})
        else:
            table.rows.append((number, row))
    return table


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
