"""CSV, TSV and plain text."""

from pathlib import Path

import numpy as np

from cmsdk import FileContents, Reader
from cmsdk_plugins.readers.columns import Column, to_channels


class TextReader(Reader):
    """Comma-separated columns under a header."""

    def read(self, path: Path) -> FileContents:
        with path.open(encoding="utf-8-sig") as file:
            names = file.readline().split(",")
            table = np.loadtxt(file, delimiter=",", ndmin=2)
        return FileContents(to_channels(list(map(Column.headed, names, table.T)), {}))
