"""The zip file: `monitor.json`, with arrays and scikit-learn estimators as further members."""

import json
import os
import zipfile
from typing import Any

from cmsdk.atomic import atomic_write
from cmsdk.errors import ModelFileError, PluginError
from cmsdk.storage.decoding import Decoder
from cmsdk.storage.encoding import Encoder

FORMAT_VERSION = 1
_INDEX = "monitor.json"
_LARGEST = 2**31  # Bytes, unpacked.


def write_archive(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    encoder = Encoder()
    index = {"format": "cmsdk monitor", "version": FORMAT_VERSION}
    members = {_INDEX: json.dumps(index | {"content": encoder.encode(content)}).encode()}
    members |= encoder.members
    _require_size(sum(map(len, members.values())), path)
    try:
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    except OSError as error:
        raise ModelFileError(f"The monitor cannot be saved to {path}: {error.strerror}.") from error


def read_archive(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            _require_size(sum(member.file_size for member in archive.infolist()), path)
            index = json.loads(archive.read(_INDEX))
            if index["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format version {index['version']}, and this cmsdk reads up to "
                    f"{FORMAT_VERSION}. Upgrade cmsdk."
                )
            content: dict[str, Any] = Decoder(archive.read).decode(index["content"])
            return content
    except PluginError as error:
        raise PluginError(f"{path} needs a plugin that cannot be used. {error}") from error
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"The monitor {path} cannot be opened: {error.strerror}.") from error
    except Exception as error:  # Damage can surface in zipfile, json, numpy or a constructor.
        raise ModelFileError(
            f"{path} is damaged or is not a saved monitor ({type(error).__name__}: {error}). "
            "Restore a copy or train again."
        ) from error


def _require_size(size: int, path: str | os.PathLike[str]) -> None:
    if size > _LARGEST:
        raise ModelFileError(f"{path} holds {size:,} bytes; a monitor may hold {_LARGEST:,}.")
