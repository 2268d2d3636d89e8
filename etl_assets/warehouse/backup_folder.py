"""Which files in a folder are one warehouse's backups. Others may share the folder."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Self

from etl_assets.days import SHANGHAI, now
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import Connection

KEPT_FOR = timedelta(days=7)
STAMP = "%Y%m%d-%H%M%S"


@dataclass(frozen=True)
class BackupFolder:
    path: Path
    prefix: str

    @classmethod
    def of(cls, connection: Connection, settings: Settings, path: Path | None = None) -> Self:
        """A warehouse that is made anew, restored or copied gets a new prefix.

        So an empty successor, or a copy for trying things out, never prunes the original's files.
        """
        query = "select tableoid, applied_at from etl_admin.migration where version = 1"
        table_id, created_at = connection.execute(query).fetchall()[0]
        info = connection.info
        identity = f"{info.host} {info.port} {info.dbname} {table_id} {created_at.timestamp()}"
        words = ("feiqiu", settings.etl_env, sha256(identity.encode()).hexdigest()[:8])
        return cls(path or settings.backups, "-".join(filter(None, words)))

    def file_at(self, moment: datetime) -> Path:
        return self.path / f"{self.prefix}-{moment.astimezone(SHANGHAI):{STAMP}}.zip"

    @property
    def draft(self) -> Path:
        """A backup gets its name only once it is verified. The next one replaces a leftover."""
        return self.path / f".{self.prefix}.partial"

    def backups(self) -> dict[datetime, Path]:
        """By the time in their names, since copying a file changes its own."""
        found = {}
        for path in self.path.glob(f"{self.prefix}-*.zip"):
            with suppress(ValueError):
                stamp = path.stem.removeprefix(f"{self.prefix}-")
                found[datetime.strptime(stamp, STAMP).replace(tzinfo=SHANGHAI)] = path
        return found

    def newest(self) -> datetime | None:
        """One from the future, left by a wrong clock, must not put off the next."""
        return max((moment for moment in self.backups() if moment <= now()), default=None)

    def prune(self, verified_at: datetime) -> list[Path]:
        """Removes those made over a week before the one that has just been verified."""
        old = [path for moment, path in self.backups().items() if moment < verified_at - KEPT_FOR]
        for path in old:
            path.unlink(missing_ok=True)
        return old
