"""pg_dump's plain SQL: writing it, counting its rows, and running it.

We run it ourselves, not through psql, so that a restore's checks and migrations share its
transaction.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import IO, NamedTuple

from etl_assets.errors import EtlError
from etl_assets.tables.spec import SCHEMAS
from etl_assets.warehouse.connection import SESSION, Connection, scalar
from etl_assets.warehouse.programs import find_program

WAREHOUSE_SCHEMAS = ["etl_admin", *SCHEMAS]
# The standby machine has other roles and disks.
PORTABLE = ("--no-owner", "--no-privileges", "--no-tablespaces", "--encoding=UTF8")
COPY = re.compile(rb"COPY (.+?) (\(.*\))? FROM stdin;\n")
# Commands for psql, and a setting that servers before 17 do not know.
SKIPPED = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout = ")
ROWS_PER_WRITE = 1000


class TableData(NamedTuple):
    relation: str
    statement: bytes
    rows: Iterator[bytes]


def stored_tables(connection: Connection) -> list[str]:
    """Quoted as pg_dump quotes them."""
    query = """
        select format('%I.%I', nspname, relname)
        from pg_class inner join pg_namespace on pg_namespace.oid = relnamespace
        where relkind = 'r' and nspname = any($1) order by 1
    """
    return [name for (name,) in connection.execute(query, [WAREHOUSE_SCHEMAS])]


def stored_rows(connection: Connection) -> dict[str, int]:
    tables = stored_tables(connection)
    return {name: scalar(connection, f"select count(*) from only {name}") for name in tables}


def write_dump(connection: Connection, target: IO[bytes]) -> dict[str, int]:
    """Dumps one snapshot, whatever is being loaded. Returns each table's row count in it."""
    program = find_program("pg_dump", connection.info.server_version // 10000)
    command = [program, "--no-password", *PORTABLE]
    command += [f"--schema={schema}" for schema in WAREHOUSE_SCHEMAS]
    with connection.transaction(), tempfile.TemporaryFile() as complaints:
        connection.execute("""
            set transaction isolation level repeatable read;
            set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0
        """)
        command.append(f"--snapshot={scalar(connection, 'select pg_export_snapshot()')}")
        with subprocess.Popen(
            command,
            env=_environment(connection),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as process:
            assert process.stdout
            shutil.copyfileobj(process.stdout, target)
        if process.returncode:
            complaints.seek(0)
            cause = " ".join(complaints.read().decode(errors="replace").split())
            raise EtlError(f"pg_dump failed: {cause or f'status {process.returncode}'}")
        return stored_rows(connection)


def dumped_rows(lines: Iterable[bytes]) -> dict[str, int]:
    tables = (piece for piece in _pieces(lines) if isinstance(piece, TableData))
    return {table.relation: sum(1 for _ in table.rows) for table in tables}


def run_dump(connection: Connection, lines: Iterable[bytes]) -> None:
    for piece in _pieces(lines):
        if isinstance(piece, TableData):
            with connection.cursor().copy(piece.statement) as copy:
                while batch := b"".join(islice(piece.rows, ROWS_PER_WRITE)):
                    copy.write(batch)
        else:
            connection.execute(piece)
    # A dump empties the search path and switches checks off.
    connection.execute(f"reset all; {SESSION}")


def _environment(connection: Connection) -> dict[str, str]:
    """Leads to the same database. Anyone can read a command line, and an older pg_dump would
    refuse one with parameters that only our own libpq knows."""
    variables = os.environ | {
        option.envvar.decode(): os.fsdecode(option.val)
        for option in connection.pgconn.info
        if option.envvar and option.val and option.val != option.compiled
    }
    # A service has been looked up already, and would overrule the rest.
    variables.pop("PGSERVICE", None)
    return variables


def _pieces(lines: Iterable[bytes]) -> Iterator[bytes | TableData]:
    """Statements and tables in turn. A table's rows must be read before the next piece is."""
    remaining = iter(lines)
    script: list[bytes] = []
    for line in remaining:
        if found := COPY.fullmatch(line):
            yield b"".join(script)
            script.clear()
            yield TableData(found[1].decode(), line, takewhile(b"\\.\n".__ne__, remaining))
        elif not line.startswith(SKIPPED):
            script.append(line)
    yield b"".join(script)
