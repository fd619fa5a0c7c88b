"""How much a saved monitor may unpack to."""

import zipfile

LARGEST = 2**31  # Bytes.
_MOST_PACKING = 100


def require_plain(archive: zipfile.ZipFile, packed: int) -> None:
    """Refuse a small file that would fill the memory. A monitor is saved without compression."""
    size = sum(member.file_size for member in archive.infolist())
    if size > (limit := min(LARGEST, _MOST_PACKING * packed)):
        raise ValueError(f"it unpacks to {size:,} bytes, and may to {limit:,}")
