"""Filling the templates. Whatever they print is escaped."""

from __future__ import annotations

import os
from typing import Any

import jinja2

from cmsdk.atomic import atomic_write
from cmsdk.report import style
from cmsdk.report.encoding import encode_chart
from cmsdk.report.panels import diagnosis_panels

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("cmsdk.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(style=style, diagnosis_panels=diagnosis_panels)
_environment.filters.update(encode_chart=encode_chart, number=style.number)
_environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": float}


def render(template: str, path: str | os.PathLike[str] | None = None, **values: Any) -> str:
    """The filled template, also written to `path` if that is given."""
    # A file name that is not valid Unicode must not stop its report.
    encoded = _environment.get_template(template).render(values).encode(errors="replace")
    if path is not None:
        with atomic_write(path) as file:
            file.write(encoded)
    return encoded.decode()
