"""Connections, and the advisory locks by which runs take turns."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from etl_assets.errors import EtlError, UsageError
from etl_assets.settings import Settings
from etl_assets.warehouse.embedded import EmbeddedCluster

Connection = psycopg.Connection[tuple[Any, ...]]
OLDEST_SERVER = 150000
SCHEMA_LOCK = "(schema)"
API_LOCK = "(api)"

# Results must not depend on how the server is configured. JIT costs seconds and saves less.
SESSION = """
    set timezone = 'Asia/Shanghai'; set datestyle = 'ISO, YMD'; set jit = off;
    set work_mem = '64MB'; set temp_buffers = '64MB'; set client_min_messages = warning;
    set default_transaction_isolation = 'read committed'
"""


def warehouse_dsn(settings: Settings) -> str:
    """Where the warehouse is. With no PG_DSN this starts the embedded cluster if it is down."""
    if settings.pg_dsn is None:
        return EmbeddedCluster(settings.home).start()
    given = conninfo_to_dict(settings.pg_dsn.get_secret_value())
    host, port, database = (str(given.get(name, "")) for name in ("host", "port", "dbname"))
    # A bare @ or / spills the rest of a password into the parts that error messages quote.
    if (
        re.search(r"^[^/@].*@", host)
        or re.search(r"[^\d,]", port)
        or ("@" in database and "user" not in given)
    ):
        raise UsageError(
            "Bad setting PG_DSN: its host or port is malformed. "
            "In a URL's password, write @ as %40 and / as %2F."
        )
    return make_conninfo(**{"connect_timeout": "10", **given})  # type: ignore[arg-type]


def connect(dsn: str) -> Connection:
    """An autocommit connection whose placeholders are Postgres's own: $1, $2."""
    try:
        connection = psycopg.connect(
            dsn,
            autocommit=True,
            cursor_factory=psycopg.RawCursor,
            # The best plan for one day is not the best plan for a year.
            prepare_threshold=None,
            client_encoding="utf8",
        )
    except (psycopg.OperationalError, psycopg.ProgrammingError) as error:
        cause = str(error).splitlines()[0].removeprefix("connection failed: ")
        raise EtlError(f"Cannot reach the database: {cause}. Check PG_DSN.") from None
    info = connection.info
    if info.server_version < OLDEST_SERVER or info.parameter_status("server_encoding") != "UTF8":
        connection.close()
        raise EtlError("The warehouse needs PostgreSQL 15 or later and a UTF8 database.")
    connection.execute(SESSION)
    return connection


@contextmanager
def advisory_lock(connection: Connection, name: str, *, shared: bool = False) -> Iterator[None]:
    """Held by the session, so it can be taken before a transaction's snapshot is."""
    mode = "_shared" if shared else ""
    key = [f"feiqiu:{name}"]
    connection.execute(f"select pg_advisory_lock{mode}(hashtextextended($1, 0))", key)
    try:
        yield
    finally:
        # A lost connection has released it already, and its own error is the one to report.
        with suppress(psycopg.OperationalError):
            connection.execute(f"select pg_advisory_unlock{mode}(hashtextextended($1, 0))", key)


def api_turn(connection: Connection) -> Callable[[], AbstractContextManager[None]]:
    """What an API client holds while it calls, so that the rate limit holds across all runs."""
    return lambda: advisory_lock(connection, API_LOCK)


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    row = connection.execute(query, parameters).fetchone()
    return row[0] if row else None


def quoted(names: Iterable[str], prefix: str = "") -> str:
    """A column list. Names are checked when their files are read, but may be keywords."""
    return ", ".join(f'{prefix}"{name}"' for name in names)


def copy_rows(
    connection: Connection, relation: str, columns: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    with connection.cursor().copy(f"copy {relation} ({quoted(columns)}) from stdin") as copy:
        for row in rows:
            copy.write_row(tuple(row))


def analyze_if_grown(connection: Connection, relation: str, rows_written: int) -> None:
    """The next table reads this one at once, long before autovacuum would have looked at it."""
    known = scalar(connection, "select reltuples from pg_class where oid = $1::regclass", relation)
    if rows_written > max(known, 0) / 5:
        analyze(connection, [relation])


def analyze(connection: Connection, relations: Iterable[str]) -> None:
    """A fifth of the usual sample is enough to plan by, and saves a first load four seconds."""
    connection.execute(f"set local default_statistics_target = 20; analyze {', '.join(relations)}")
