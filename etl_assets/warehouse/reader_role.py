"""The role for BI tools. It reads DWD and DWS, where personal data is masked, and nothing else."""

from hashlib import sha256

import psycopg
from psycopg import sql

from etl_assets.warehouse.connection import SCHEMA_LOCK, Connection, advisory_lock, scalar

LONGEST_NAME = 63
# A view runs with its owner's rights, so the `_ex` views need no grant on the ODS behind them.
GRANTS = """\
grant connect on database {database} to {role};
grant usage on schema billiards_dwd, billiards_dws to {role};
grant select on all tables in schema billiards_dwd, billiards_dws to {role};
alter default privileges for role {owner} in schema billiards_dwd, billiards_dws
    grant select on tables to {role};"""
READS_EVERYTHING = """
    select bool_and(
        has_schema_privilege(role.oid, relnamespace, 'usage')
        and has_table_privilege(role.oid, class.oid, 'select')
    )
    from pg_roles as role, pg_class as class
    where rolname = $1 and relkind in ('r', 'v')
        and relnamespace::regnamespace::text in ('billiards_dwd', 'billiards_dws')
"""


def reader_role(connection: Connection) -> str:
    """Roles belong to the whole server, so each database's has its own name."""
    database = connection.info.dbname
    name = f"{database}_bi_reader"
    if len(name.encode()) <= LONGEST_NAME:
        return name
    return f"{sha256(database.encode()).hexdigest()[:16]}_bi_reader"


def admit_reader(connection: Connection) -> str | None:
    """Returns what was done, or what an administrator must do. None if all was in place."""
    role = reader_role(connection)
    if scalar(connection, READS_EVERYTHING, role):
        return None
    owner = scalar(connection, "select current_user")
    names = {"role": role, "database": connection.info.dbname, "owner": owner}
    identifiers = {part: sql.Identifier(name) for part, name in names.items()}
    with advisory_lock(connection, SCHEMA_LOCK):
        exists = scalar(connection, "select true from pg_roles where rolname = $1", role)
        template = GRANTS if exists else f"create role {{role}} login;\n{GRANTS}"
        script = sql.SQL(template).format(**identifiers).as_string(connection)
        try:
            with connection.transaction():
                connection.execute(script)
        except psycopg.errors.InsufficientPrivilege:
            return (
                f"{owner} may not set up the read-only role for BI tools. If you want one, have "
                f"an administrator run this in the database {names['database']}:\n{script}"
            )
    return f"BI tools can read DWD and DWS as the role {role}."
