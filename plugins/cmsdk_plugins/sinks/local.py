"""Sinks on this computer: the service's log, and a file of JSON lines."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

import cmsdk


@attrs.frozen
class LogSink(cmsdk.Sink):
    """Writes each notification's message to the logger `cmsdk.alarms`, as a warning."""

    def send(self, notification: Mapping[str, Any]) -> None:
        logging.getLogger("cmsdk.alarms").warning("%s", notification["message"])


@attrs.frozen
class JsonLinesSink(cmsdk.Sink):
    """Appends each notification to a file as one line. The file may be rotated at any time."""

    path: Path = attrs.field(converter=Path)

    def send(self, notification: Mapping[str, Any]) -> None:
        line = json.dumps(notification).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - len(line)))
            tail = file.read()
            # A crash or a full disk may have left this very line, or the beginning of it.
            if tail != line:
                begun = tail.rpartition(b"\n")[2]
                file.write(line[len(begun) :] if line.startswith(begun) else b"\n" + line)
            file.flush()
            os.fsync(file.fileno())
