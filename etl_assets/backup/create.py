"""Writes a backup, verifies it, and only then prunes older ones."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from etl_assets.backup.backup_file import (
    DUMP,
    LAYOUT_VERSION,
    MANIFEST,
    TABLES,
    Backup,
    Manifest,
    meaningful_settings,
)
from etl_assets.backup.dump import write_dump
from etl_assets.backup.table_files import read_table_files
from etl_assets.days import now
from etl_assets.errors import EtlError
from etl_assets.settings import Settings
from etl_assets.warehouse.backup_folder import BackupFolder
from etl_assets.warehouse.connection import SCHEMA_LOCK, Connection, advisory_lock
from etl_assets.warehouse.definition import PROGRAM_VERSION
from etl_assets.warehouse.migrations import stored_version

BACKUP_LOCK = "(backup)"


@dataclass(frozen=True)
class Saved:
    path: Path
    size: int
    rows: int
    table_files: int
    pruned: int


def create_backup(connection: Connection, settings: Settings, path: Path | None = None) -> Saved:
    """Only BACKUP_DIR is pruned. What someone puts elsewhere is theirs to keep."""
    # Loads go on meanwhile. Changes to the schema wait, because a snapshot does not hide them.
    with (
        advisory_lock(connection, BACKUP_LOCK),
        advisory_lock(connection, SCHEMA_LOCK, shared=True),
    ):
        folder, made_at = BackupFolder.of(connection, settings, path), now()
        target = folder.file_at(made_at)
        try:
            manifest = _write_verified(connection, settings, folder, made_at)
            pruned = folder.prune(made_at) if folder.path == settings.backups else []
        except OSError as error:
            where = error.filename or folder.path
            raise EtlError(f"The backup failed at {where}: {error.strerror}.") from None
    rows, files = sum(manifest.rows.values()), len(manifest.table_files)
    return Saved(target, target.stat().st_size, rows, files, len(pruned))


def _write_verified(
    connection: Connection, settings: Settings, folder: BackupFolder, made_at: datetime
) -> Manifest:
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.draft.unlink(missing_ok=True)
    try:
        with open(folder.draft, "xb", opener=lambda at, how: os.open(at, how, 0o600)) as file:
            _write_zip(connection, settings, file, made_at)
            file.flush()
            os.fsync(file.fileno())
        manifest = Backup.verified(folder.draft).manifest
        folder.draft.replace(folder.file_at(made_at))
    finally:
        folder.draft.unlink(missing_ok=True)
    # The new name must survive a power cut before any old one goes.
    descriptor = os.open(folder.path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return manifest


def _write_zip(
    connection: Connection, settings: Settings, file: IO[bytes], made_at: datetime
) -> None:
    table_files = read_table_files(settings.etl_tables_dir)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        with archive.open(DUMP, "w", force_zip64=True) as member:
            rows = write_dump(connection, member)
        for name, content in table_files.items():
            archive.writestr(f"{TABLES}/{name}", content)
        manifest = Manifest(
            layout_version=LAYOUT_VERSION,
            stored_format=stored_version(connection),
            program_version=PROGRAM_VERSION,
            made_at=made_at,
            settings=meaningful_settings(settings),
            table_files=list(table_files),
            rows=rows,
        )
        archive.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
