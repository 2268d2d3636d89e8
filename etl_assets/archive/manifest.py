"""An archive's `manifest.json`: what was read and when, and how to tell that it is intact."""

import os
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from etl_assets.archive.folders import BadFileError, Folder
from etl_assets.days import DayRange

MANIFEST = "manifest.json"
FORMAT = "feiqiu-warehouse archive"
VERSION = 1
PRIVATE_FILE = 0o600
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Part(msgspec.Struct, omit_defaults=True):
    """One hall's folder of a window."""

    hall: int
    folder: Annotated[str, msgspec.Meta(pattern=r"^\w+/\w+/\w[\w-]*$")]
    records: int
    # Of the folder's list of checksums, so that the manifest does not grow with each ticket.
    sha256: str
    # Why the second read cannot confirm that a record is gone.
    second_read_doubt: str | None = None


class Window(msgspec.Struct, omit_defaults=True):
    """One read. Only a tenant's snapshot has more than one part."""

    table: str
    endpoint: str
    days: DayRange | None
    observed_at: Moment
    complete: bool
    parts: Annotated[list[Part], msgspec.Meta(min_length=1)]
    doubt: str | None = None

    @property
    def site_ids(self) -> tuple[int, ...]:
        return tuple(part.hall for part in self.parts)


class Manifest(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    complete: bool = False
    observed_at: Moment
    halls: list[int]
    first_day: date
    last_day: date
    business_day_start_hour: int
    # Tickets feed no figure and their endpoint often fails, so they have no say in `complete`.
    tickets_lacking: int = 0
    failures: dict[str, str] = {}
    windows: list[Window] = []

    @property
    def days(self) -> DayRange:
        return DayRange(self.first_day, self.last_day)


def read_manifest(folder: Folder) -> Manifest | None:
    """None when the file is another program's: the earlier system wrote one of the same name."""
    document = folder.read(MANIFEST)
    try:
        # An empty or cut-off file may have been ours, but not a whole one that never names us.
        if FORMAT.encode() not in document and document.rstrip(b" \r\n\t\0").endswith((b"}", b"]")):
            return None
        manifest = msgspec.json.decode(document.removeprefix(b"\xef\xbb\xbf"), type=Manifest)
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"is damaged ({error})") from None
    if manifest.version != VERSION:
        raise BadFileError(f"is of version {manifest.version}, which this program cannot read")
    return manifest


def write_manifest(root: Path, manifest: Manifest) -> None:
    draft = root / f".{MANIFEST}"
    draft.touch(PRIVATE_FILE)
    with draft.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(root / MANIFEST)
