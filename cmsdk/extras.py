"""Optional dependencies, imported when they are first used."""

import importlib
from types import ModuleType

from cmsdk.errors import PluginError


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PluginError(
            f"This needs the '{extra}' extra, since {module} does not import ({error}). "
            f'Run pip install ".[{extra}]" in the cmsdk checkout.'
        ) from error
