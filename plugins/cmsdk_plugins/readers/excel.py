"""Excel and OpenDocument workbooks, through calamine."""

from pathlib import Path
from typing import Any

import attrs

from cmsdk import Channel, FileContents, Reader, ReadError, import_extra
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.columns import merged, to_channels
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.grid import Grid
from cmsdk_plugins.readers.groups import SHORTEST_RECORDING
from cmsdk_plugins.readers.headers import settings_in
from cmsdk_plugins.readers.layout import HEAD_ROWS, LazyRows, find_layout

_MOST_ROWS = 1 << 20


class ExcelReader(Reader):
    """Sheets laid out as text files are. With several, channels are named `sheet/column`."""

    extensions = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    signature = rb"PK\x03\x04.{26}(\[Content_Types|docProps/|_rels/|xl/|mimetype)|\xd0\xcf\x11\xe0"

    def read(self, path: Path) -> FileContents:
        calamine = import_extra("python_calamine", extra="excel")
        with path.open("rb") as file:
            if file.read(2) == b"PK":
                storage.check_size(
                    sum(one.file_size for one in storage.open_archive(file).infolist())
                )
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = {name: _rows(book, name) for name in book.sheet_names}
        long = {name: rows for name, rows in sheets.items() if len(rows) >= SHORTEST_RECORDING}
        wanted = long or {name: rows for name, rows in sheets.items() if rows}
        # A short sheet beside a recording is a cover or a summary.
        covers = [_texts(row) for name in sheets if name not in wanted for row in sheets[name]]
        stated = stated_facts(settings_in(covers, "\t"))
        found, errors = {}, []
        for name, rows in wanted.items():
            try:
                found[name] = _sheet(rows, stated)
            except ReadError as error:
                errors.append(f"Sheet {name} cannot be read. {error}")
        if errors and not found:
            raise ReadError(" ".join(errors))
        return FileContents(
            {
                f"{sheet}/{name}" if len(found) > 1 else name: attrs.evolve(
                    one, notes=[*one.notes, *errors]
                )
                for sheet, channels in found.items()
                for name, one in channels.items()
            }
        )


def _rows(book: Any, sheet: str) -> list[list[Any]]:
    return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)


def _sheet(rows: list[list[Any]], stated: dict[str, Any]) -> dict[str, Channel]:
    layout = find_layout(LazyRows(rows[:HEAD_ROWS], _texts), _texts(rows[-1]))
    grid = Grid(layout, line="row")
    grid.add_rows(enumerate(rows[layout.first :], layout.first + 1))
    columns, facts = grid.finish()
    if len(rows) == _MOST_ROWS:
        facts = merged(facts, {"notes": ["The sheet is full, so Excel may have cut the end off."]})
    return to_channels(columns, merged(stated, layout.stated, facts))


def _texts(row: list[Any]) -> list[str]:
    texts = list(map(_as_text, row))
    return texts if any(texts) else []


def _as_text(cell: Any) -> str:
    # With an exponent, since a sheet's numbers have no thousands separators to be wary of.
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.16e}"
    return str(cell)
