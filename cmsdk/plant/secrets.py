"""Values that a plant file takes from the environment, and keeping them out of every message."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from cmsdk.errors import SettingError

_REFERENCE = re.compile(r"\$\{(\w+)\}")
_SECRET_KEY = re.compile(r"password|token|secret|authorization|api.?key", re.IGNORECASE)
_SHORT = 4


class Secrets:
    """Fills in each `${NAME}`, and remembers the values so as to hide them again."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def fill(self, value: Any, key: str = "") -> Any:
        """A copy of a TOML value with the environment's values in it."""
        if isinstance(value, dict):
            return {
                name: self.fill(one, f"{key}.{name}".lstrip(".")) for name, one in value.items()
            }
        if isinstance(value, list):
            return [self.fill(one, key) for one in value]
        if _SECRET_KEY.search(key.rpartition(".")[2]) and not _REFERENCE.search(str(value)):
            raise SettingError(
                f'{key} is a secret, so it must come from the environment. Write "${{NAME}}" here '
                "and set the variable NAME."
            )
        if isinstance(value, str):
            return _REFERENCE.sub(lambda match: self._look_up(match[1], key), value)
        return value

    def hide(self, text: str) -> str:
        """The text with `${NAME}` back in place of each value."""
        if not self._names:
            return text
        # A short value, such as a port, would also match within other words and numbers.
        patterns = [
            re.escape(value) if len(value) > _SHORT else rf"(?<!\w){re.escape(value)}(?!\w)"
            for value in sorted(self._names, key=len, reverse=True)
        ]
        return re.sub("|".join(patterns), lambda match: f"${{{self._names[match[0]]}}}", text)

    @contextmanager
    def hidden_from_logs(self) -> Iterator[None]:
        """Hide the values in all that is logged meanwhile, by plugins and libraries too."""
        make = logging.getLogRecordFactory()

        def make_hidden(*arguments: Any, **keywords: Any) -> logging.LogRecord:
            record = make(*arguments, **keywords)
            record.msg, record.args = self.hide(logging.Formatter().format(record)), ()
            record.exc_info = record.exc_text = record.stack_info = None
            return record

        logging.setLogRecordFactory(make_hidden if self._names else make)
        try:
            yield
        finally:
            logging.setLogRecordFactory(make)

    def _look_up(self, name: str, key: str) -> str:
        value = os.environ.get(name)
        if not value:
            raise SettingError(f"{key} needs the environment variable {name}, which is not set.")
        for spelling in (value, repr(value)[1:-1], quote(value, safe="")):
            self._names[spelling] = name
        return value
