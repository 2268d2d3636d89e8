"""The numbered files of `sql/admin`. The highest one applied is the stored format version."""

from etl_assets.errors import EtlError
from etl_assets.tables.catalog import SHIPPED_TABLES
from etl_assets.warehouse.connection import Connection, scalar

MIGRATIONS = {int(path.name[:3]): path for path in sorted(SHIPPED_TABLES.glob("admin/*.sql"))}
FORMAT_VERSION = max(MIGRATIONS)


def stored_version(connection: Connection) -> int:
    """0 for an empty database. One that is newer than this program is refused."""
    if not scalar(connection, "select to_regclass('etl_admin.migration')"):
        return 0
    version: int = scalar(connection, "select coalesce(max(version), 0) from etl_admin.migration")
    if version > FORMAT_VERSION:
        raise EtlError(
            f"The warehouse is in format {version}, and this program knows formats up to "
            f"{FORMAT_VERSION}. Upgrade the program; nothing was changed."
        )
    return version


def migrate(connection: Connection) -> list[str]:
    applied = stored_version(connection)
    if not applied:
        connection.execute("""
            create schema if not exists etl_admin;
            create table etl_admin.migration (
                version integer primary key,
                name text not null,
                applied_at timestamptz not null default now()
            )
        """)
    pending = {version: path for version, path in MIGRATIONS.items() if version > applied}
    for version, path in pending.items():
        connection.execute(path.read_text(encoding="utf-8"))
        connection.execute("insert into etl_admin.migration values ($1, $2)", [version, path.stem])
    return [path.stem for path in pending.values()]
