"""Other scikit-learn estimators, saved through skops."""

import io
import pkgutil
import re
import zipfile

from cmsdk.errors import ModelFileError
from cmsdk.registry import plugins
from cmsdk.storage.limits import require_plain


def dump(estimator: object) -> bytes:
    import skops.io

    try:
        data: bytes = skops.io.dumps(estimator)
    except Exception as error:
        raise ModelFileError(f"skops cannot save {type(estimator).__name__}: {error}") from error
    _trusted_types(data)  # Refuse now what could not be opened later.
    return data


def load(data: bytes) -> object:
    import skops.io

    require_plain(zipfile.ZipFile(io.BytesIO(data)), len(data))
    return skops.io.loads(data, trusted=_trusted_types(data))


def _trusted_types(data: bytes) -> list[str]:
    import skops.io

    names: list[str] = skops.io.get_untrusted_types(data=data)
    if refused := [name for name in names if not _is_trusted(name)]:
        raise ModelFileError(
            f"The classifier holds {', '.join(refused)}, which could run code on loading. A saved "
            "monitor may hold only scikit-learn's classes and registered classifier plugins."
        )
    return names


def _is_trusted(name: str) -> bool:
    """Classes only: a function, even scikit-learn's, could be called with the file's arguments."""
    module, _, attribute = name.rpartition(".")
    if module.split(".")[0] == "sklearn" and not re.search("test|externals|_build|__", module):
        found = pkgutil.resolve_name(f"{module}:{attribute}")
        return isinstance(found, type) and found.__module__.startswith("sklearn.")
    for entry in plugins("classifier"):
        if str(entry.target).endswith(f":{attribute}") or isinstance(entry.target, type):
            cls = entry.load()
            if (cls.__module__, cls.__name__) == (module, attribute):
                return True
    return False
