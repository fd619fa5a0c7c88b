"""The zip file: `monitor.json`, with arrays and scikit-learn estimators as further members."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from cmsdk.atomic import atomic_write
from cmsdk.errors import ModelFileError, PluginError
from cmsdk.storage.decoding import Decoder
from cmsdk.storage.encoding import Encoder
from cmsdk.storage.limits import LARGEST, require_plain

FORMAT_VERSION = 1
_INDEX = "monitor.json"


def write_archive(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    encoder = Encoder()
    index = {"format": "cmsdk monitor", "version": FORMAT_VERSION}
    members = {_INDEX: json.dumps(index | {"content": encoder.encode(content)}).encode()}
    members |= encoder.members
    if (size := sum(map(len, members.values()))) > LARGEST:
        raise ModelFileError(f"The monitor holds {size:,} bytes; a file may hold {LARGEST:,}.")
    try:
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    except OSError as error:
        raise ModelFileError(f"The monitor cannot be saved to {path}: {error.strerror}.") from error


def read_archive(path: str | os.PathLike[str], *, learning: bool) -> dict[str, Any]:
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise ModelFileError(f"{path} is not a file. Name the saved monitor itself.")
        with zipfile.ZipFile(path) as archive:
            require_plain(archive, Path(path).stat().st_size)
            index = json.loads(archive.read(_INDEX))
            if index["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format version {index['version']}, and this cmsdk reads up to "
                    f"{FORMAT_VERSION}. Upgrade cmsdk."
                )
            decoder = Decoder(archive.read, learning=learning)
            content: dict[str, Any] = decoder.decode(index["content"])
            return content
    except PluginError as error:
        raise PluginError(f"{path} needs a plugin that cannot be used. {error}") from error
    except ModelFileError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise ModelFileError(f"The monitor {path} cannot be opened: {error.strerror}.") from error
    except Exception as error:  # Damage can surface in zipfile, json, numpy or a constructor.
        raise ModelFileError(
            f"{path} is damaged or is not a saved monitor ({type(error).__name__}: {error}). "
            "Restore a copy or train again."
        ) from error
