"""A backup is one zip: a manifest, the warehouse as SQL, and the user's table files."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, Self
from zipfile import BadZipFile, ZipFile

import msgspec

from etl_assets.backup.dump import dumped_rows
from etl_assets.backup.table_files import TABLE_FILE
from etl_assets.days import ALL_DAYS
from etl_assets.errors import UsageError
from etl_assets.settings import Settings
from etl_assets.warehouse.migrations import FORMAT_VERSION

MANIFEST = "manifest.json"
DUMP = "warehouse.sql"
TABLES = "tables"
LAYOUT_VERSION = 1
# zipfile has no one error for a damaged file: what it raises depends on which byte is wrong.
DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Versions(msgspec.Struct):
    """What every manifest has, however later ones may differ."""

    layout_version: int
    stored_format: int


class Manifest(Versions):
    program_version: str
    made_at: datetime
    settings: dict[str, str]
    table_files: list[Annotated[str, msgspec.Meta(pattern=TABLE_FILE.pattern)]]
    rows: dict[str, int]


def meaningful_settings(settings: Settings) -> dict[str, str]:
    """Those that give the data its meaning, as they are written in `.env`. None is secret."""
    halls = (
        f"{hall.site_id}@{hall.first_day}".removesuffix(f"@{ALL_DAYS.first}")
        for hall in sorted(settings.store_id)
    )
    return {
        "STORE_ID": ",".join(halls),
        "HISTORY_START": str(settings.history_start),
        "BUSINESS_DAY_START_HOUR": str(settings.business_day_start_hour),
        "DISABLED_TABLES": ",".join(sorted(settings.disabled_tables)),
    }


@dataclass(frozen=True)
class Backup:
    path: Path
    manifest: Manifest
    table_files: dict[str, bytes]

    @classmethod
    def verified(cls, path: Path) -> Self:
        """Reads every byte against its checksum, and counts the rows of every table."""
        with path.open("rb") as file:
            try:
                with ZipFile(file) as archive:
                    manifest = _read_manifest(path, archive.read(MANIFEST))
                    files = {it: archive.read(f"{TABLES}/{it}") for it in manifest.table_files}
                backup = cls(path, manifest, files)
                with backup.dump() as lines:
                    backup.require_rows(dumped_rows(lines))
            except (*DAMAGE, msgspec.DecodeError) as error:
                raise UsageError(f"{path} is damaged, or is not a backup ({error}).") from None
        return backup

    @contextmanager
    def dump(self) -> Iterator[IO[bytes]]:
        with ZipFile(self.path) as archive, archive.open(DUMP) as member:
            # A member's own way of reading lines is several times slower.
            yield io.BufferedReader(member, 1 << 20)  # type: ignore[type-var]

    def require_rows(self, found: dict[str, int]) -> None:
        expected = self.manifest.rows
        for name in sorted(expected | found):
            if found.get(name) != expected.get(name):
                raise UsageError(
                    f"{self.path} is damaged: {name} should have {expected.get(name, 'no')} rows, "
                    f"and has {found.get(name, 'none')}."
                )


def _read_manifest(path: Path, document: bytes) -> Manifest:
    versions = msgspec.json.decode(document, type=Versions)
    if versions.layout_version > LAYOUT_VERSION or versions.stored_format > FORMAT_VERSION:
        raise UsageError(
            f"{path} was made by a newer program, in format {versions.stored_format}. This one "
            f"knows formats up to {FORMAT_VERSION}. Upgrade the program; nothing was changed."
        )
    return msgspec.json.decode(document, type=Manifest)
