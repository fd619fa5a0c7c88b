"""From rows of cells to columns of numbers, accounting for every row and cell that is odd."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cmsdk import ReadError
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.columns import Column
from cmsdk_plugins.readers.facts import role, split_unit
from cmsdk_plugins.readers.layout import SIDE_NOTE_ROWS, Layout
from cmsdk_plugins.readers.stamps import parsed_stamp_column, written_stamp_column

_BLOCK = 256
_LONGEST_FOOTER = 50

NumberedRow = tuple[int, list[Any]]


class Grid:
    """Collects a table's rows, given with their line numbers."""

    def __init__(self, layout: Layout, *, line: str = "line") -> None:
        self.layout, self._line = layout, line
        self._parts: list[list[Any]] = [[] for _ in layout.kinds]
        self._count = 0
        self._first_empty: dict[int, int] = {}  # Column -> line.
        self._blank: list[int] = []
        self._footer: list[NumberedRow] = []
        self._gaps: list[int] = []
        self._notes: dict[str, str] = {}

    @property
    def is_pending(self) -> bool:
        """Whether the last rows were blank or text, so that what follows decides what they are."""
        return bool(self._footer or self._blank)

    def add_rows(self, rows: Iterable[NumberedRow]) -> None:
        remaining = iter(rows)
        while block := list(itertools.islice(remaining, _BLOCK)):
            columns = None if self.is_pending else self._clean(block)
            if columns is None:
                samples = list(self._sample_rows(block))
                columns = list(zip(*samples, strict=True))
            self.add_columns(columns)

    def add_columns(self, columns: Sequence[Any]) -> None:
        """Rows that need no checking, column by column."""
        for parts, column in zip(self._parts, columns, strict=False):
            parts.append(column)
        self._count += len(columns[0]) if columns else 0

    def finish(self) -> tuple[list[Column], dict[str, Any]]:
        """The columns of numbers and of stamps, and the Channel fields that hold for all."""
        if not self._count:
            raise self._bad_cell(*self._footer[0]) if self._footer else ReadError("It has no rows.")
        if self._footer:
            line, row = self._footer[0]
            shown = " ".join(map(str, row))[:60].strip()
            self._notes["footer"] = f"The text from {self._line} {line:,} on is not read: {shown}"
        columns = [self._column(position) for position in range(len(self._parts))]
        facts = {"notes": list(self._notes.values()), "gaps": self._gaps}
        return [column for column in columns if column is not None], facts

    def _clean(self, block: list[NumberedRow]) -> list[Any] | None:
        """The block's columns if nothing in it is odd, which is quick to find out."""
        kinds, rows = self.layout.kinds, [row for _, row in block]
        if set(map(len, rows)) != {len(kinds)}:
            return None
        if kinds[0] != "number" and any(cells.is_comment(row[0]) for row in rows):
            return None
        if "stamp" in kinds and None in map(self._value, rows[-1], kinds):  # A footer.
            return None
        try:
            if set(kinds) == {"number"}:
                numbers = map(float, itertools.chain.from_iterable(rows))
                return list(np.fromiter(numbers, float).reshape(len(rows), -1).T)
            columns: list[Any] = list(zip(*rows, strict=True))
            for position, kind in enumerate(kinds):
                if kind == "number":
                    columns[position] = np.fromiter(map(float, columns[position]), float, len(rows))
                elif kind == "missing" and set(columns[position]) != {""}:
                    return None
                elif kind == "missing":
                    columns[position] = np.full(len(rows), np.nan)
        except (ValueError, TypeError):
            return None
        return columns

    def _sample_rows(self, block: list[NumberedRow]) -> Iterator[list[Any]]:
        kinds, count = self.layout.kinds, self._count
        for line, row in block:
            if not row or (len(kinds) > 1 and not cells.trimmed(row)):
                self._blank = self._blank or [line]
                continue
            if cells.is_comment(row[0]):
                continue
            padded = row + [""] * (len(kinds) - len(row))
            values = [self._value(cell, kind) for cell, kind in zip(padded, kinds, strict=False)]
            if None in values:
                self._not_samples(line, row, count)
                continue
            self._account_for(line, row, values, is_first=count == 0)
            count += 1
            yield values

    @staticmethod
    def _value(cell: Any, kind: str) -> Any:
        if kind == "text":
            return cell
        if kind == "stamp":
            return {"stamp": cell, "missing": ""}.get(cells.kind(str(cell)))
        value = cells.number_or_missing(cell)
        return np.nan if value is None and kind == "missing" else value

    def _not_samples(self, line: int, row: list[Any], count: int) -> None:
        """A row with text for a number is the header again, the start of a footer, or an error."""
        if [str(cell).strip() for cell in row] == self.layout.header_row:
            self._gaps.append(count)
            remark = f"The header comes again at {self._line} {line:,}; that is taken as a gap."
            self._notes.setdefault("header", remark)
            return
        self._footer.append((line, row))
        starts_as_samples = len(row) == len(self.layout.kinds) and (
            cells.number(row[0]) is not None or cells.is_spoilt(str(row[0]))
        )
        if starts_as_samples or len(self._footer) > _LONGEST_FOOTER:
            raise self._bad_cell(*self._footer[0])

    def _account_for(self, line: int, row: list[Any], values: list[Any], *, is_first: bool) -> None:
        if self._footer:
            raise self._bad_cell(*self._footer[0])
        if self._blank:
            remark = f"Blank rows are skipped, the first at {self._line} {self._blank.pop():,}."
            self._notes.setdefault("blank", f"{remark} Any sample that they stand for is lost.")
        if len(row) > len(values) and (filled := len(cells.trimmed(row))) > len(values):
            if not is_first and filled > len(self.layout.headers):
                raise ReadError(
                    f"There are {filled} cells in {self._line} {line:,}, and {len(values)} in the "
                    "others. Correct or remove it."
                )
            if any(cells.number(cell) is not None for cell in row[len(values) :]):
                remark = f"The extra cells in {self._line} {line:,} are not read."
                self._notes.setdefault("extra", remark)
        for position, value in enumerate(values):
            if value != value:
                self._first_empty.setdefault(position, line)

    def _bad_cell(self, line: int, row: list[Any]) -> ReadError:
        pairs = enumerate(zip(row, self.layout.kinds, strict=False))
        position = next(at for at, pair in pairs if self._value(*pair) is None)
        return ReadError(
            f"{str(row[position])[:40]!r} in {self._line} {line:,}, column {position + 1}, is not "
            "a number. Correct it, or empty the cell to mark the sample as missing."
        )

    def _column(self, position: int) -> Column | None:
        kind, header = self.layout.kinds[position], self.layout.headers[position]
        parts = self._parts[position]
        if kind == "text":
            return None
        if kind == "stamp" and isinstance(parts[-1], np.ndarray) and parts[-1].dtype.kind == "M":
            return parsed_stamp_column(header, parts[0][0].strip(), parts[1:])
        if kind == "stamp":
            texts = [str(cell).strip() for cell in itertools.chain.from_iterable(parts)]
            return written_stamp_column(header, texts, day=self._day_beside(position))
        values = np.concatenate(parts, dtype=np.float64)
        parts.clear()
        if kind == "missing":
            named = role(split_unit(header)[0])
            first = 0 if named in ("fs", "step", "rpm") else SIDE_NOTE_ROWS
            if np.isnan(values[first:]).all():
                if header and not named and cells.number(header) is None:
                    self._notes[header] = f"The column {header} holds no series of numbers."
                return None
        if position not in self._first_empty:
            return Column.headed(header, values)
        count, line = np.count_nonzero(np.isnan(values)), self._first_empty[position]
        remark = (
            f"{header or f'Column {position + 1}'} has {count:,} empty "
            f"cell{'s, the first' if count > 1 else ''} in {self._line} {line:,}."
        )
        return Column.headed(header, values, {"notes": [remark]})

    def _day_beside(self, position: int) -> str:
        """The first cell of the text column in front of a column of times, which may be a date."""
        has_text = position > 0 and self.layout.kinds[position - 1] == "text"
        return str(self._parts[position - 1][0][0]).strip() if has_text else ""
