"""Reads the crontabs, scripts and logs that schedules are found in."""

import os
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.files.text import decoded

MAX_BYTES = 1_000_000


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is over the limit of {max_bytes:,} bytes.")
    text = decoded(data)
    if text is None:
        raise UsageError(f"{path} is not text in UTF-8, UTF-16 or GB18030.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, simply false in a folder that this user may not enter."""
    return os.path.isfile(path)  # noqa: PTH113
