"""Universal File Format data sets 58 and 58b, through pyuff."""

import contextlib
import re
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from cmsdk import FileContents, Reader, ReadError, import_extra
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.columns import Column, merged, named_channels, separate
from cmsdk_plugins.readers.facts import SECONDS
from cmsdk_plugins.readers.rates import rate_from_step

_FUNCTIONS = {
    2: "an auto spectrum",
    3: "a cross spectrum",
    4: "a frequency response",
    6: "a coherence",
    9: "a power spectral density",
}
_REAL_TYPES = (2, 4)
_FREQUENCY_AXIS = 18
_DIRECTIONS = {1: "+X", 2: "+Y", 3: "+Z", -1: "-X", -2: "-Y", -3: "-Z"}
_PADDED_END = re.compile(rb"^ {4}-1 +(?=\r?$)", re.MULTILINE)
_BLANK_FIELDS = re.compile(rb"(?: {20}){1,4}(?=\r?\n {4}-1\s)")


class UffReader(Reader):
    """The time records in a UFF file, as text or binary."""

    extensions = (".uff", ".unv", ".uf")
    signature = rb"\s* {4}-1 *\r?\n *\d+(b .*?| *)\r?\n *[^-+\d\s]|\s* {4}-1 *\r?\n +(58|151|164)\b"

    def read(self, path: Path) -> FileContents:
        storage.check_size(path.stat().st_size)
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 4096))
            if not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
                raise ReadError("It is truncated: its last data set has no end. Copy it again.")
        functions = _functions(path)
        records = [one for one in functions if _is_time_record(one)]
        if not functions:
            raise ReadError("It is truncated, or has no data set 58. Export the time waveform.")
        if not records:
            held = _FUNCTIONS.get(functions[0]["func_type"], "another function")
            raise ReadError(
                f"It holds a spectrum ({held}), not a time record. Export the time waveform."
            )
        return FileContents(named_channels([_column(one) for one in records], {}))


def _functions(path: Path) -> list[dict[str, Any]]:
    """Every data set 58. Padding with blanks trips pyuff, so it then reads a copy without."""
    pyuff = import_extra("pyuff", extra="uff")

    def read(source: Path) -> list[dict[str, Any]]:
        file = pyuff.UFF(str(source))
        return [file.read_sets(at) for at, kind in enumerate(file.get_set_types()) if kind == 58]

    content = path.read_bytes()
    if b"\n    -1 " not in content:  # pyuff would skip some of those data sets in silence.
        with contextlib.suppress(Exception):  # It raises nothing more exact.
            return read(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "unpadded.uff"
        copy.write_bytes(_BLANK_FIELDS.sub(b"", _PADDED_END.sub(b"    -1", content) + b"\n"))
        return read(copy)


def _is_time_record(function: dict[str, Any]) -> bool:
    over_frequency = (
        function.get("abscissa_spec_data_type") == _FREQUENCY_AXIS
        or _label(function, "abscissa_axis_units_lab").casefold() == "hz"
    )
    real = function["ord_data_type"] in _REAL_TYPES
    return function["func_type"] in (0, 1) and real and not over_frequency


def _label(function: dict[str, Any], key: str) -> str:
    text = str(function.get(key) or "").strip()
    return "" if text.upper() == "NONE" else text


def _column(record: dict[str, Any]) -> Column:
    count = record["num_pts"]
    storage.check_complete(len(record["data"]), count, "samples")
    time_unit = _label(record, "abscissa_axis_units_lab").casefold()
    time_unit = time_unit if time_unit in SECONDS else "s"
    if record["abscissa_spacing"] == 0:
        facts = separate([Column("time", record["x"][:count], time_unit)], {})[1]
    else:
        facts = rate_from_step(record["abscissa_inc"] * SECONDS[time_unit])
    with contextlib.suppress(ValueError):
        facts = merged(facts, {"start": datetime.strptime(record["id3"], "%d-%b-%y %H:%M:%S")})
    # Western Windows programs write the exponent in a code page that pyuff does not decode.
    unit = _label(record, "ordinate_axis_units_lab").replace("/s\ufffd", "/s2")
    return Column(_name(record), record["data"][:count], unit or None, facts)


def _name(record: dict[str, Any]) -> str:
    """The point and direction, as test software shows them, or else the record's title."""
    node = record.get("rsp_node")
    point = _label(record, "rsp_ent_name") or (f"node {node}" if node else "")
    if point:
        return f"{point} {_DIRECTIONS.get(record.get('rsp_dir', 0), '')}".strip()
    return _label(record, "ordinate_axis_lab") or _label(record, "id1")
