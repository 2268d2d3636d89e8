"""Creates each kind of table from its spec, or brings an existing one in line with it."""

from collections.abc import Iterable, Sequence

from psycopg import sql

from etl_assets.tables.spec import (
    CLOSED_PAYROLL,
    ODS_VERSION_COLUMNS,
    UPDATED_AT,
    ClosedTable,
    Column,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    SqlTable,
    Table,
)
from etl_assets.warehouse.connection import Connection, quoted, scalar

IN_FORCE = "$2 between {0}.effective_from and coalesce({0}.effective_to, 'infinity')"


def exists(connection: Connection, relation: str) -> bool:
    return scalar(connection, "select to_regclass($1)", relation) is not None


def define_ods(connection: Connection, table: OdsTable) -> None:
    relation, columns = table.relation, (*ODS_VERSION_COLUMNS, *table.columns)
    if exists(connection, relation):
        connection.execute(f"drop view if exists {relation}_current")
        _reshape(connection, relation, columns)
    else:
        # The payload goes last and stays in line: compressing each one would slow every load, and
        # scans of the typed columns need not step over it.
        ordered = sorted(columns, key=lambda column: column.name == "payload")
        connection.execute(f"""
            create table {relation} ({column_definitions(ordered)}, primary key (version_id))
            with (toast_tuple_target = 8160);
            alter table {relation}
                alter version_id add generated always as identity,
                alter is_gone set default false,
                alter is_latest set default true;
            create unique index on {relation} (record_key) where is_latest;
            create index on {relation} (biz_date, asked_site_id) include (problem)
            where is_latest and not is_gone;
            create index on {relation} (biz_date) where is_latest and problem is not null
        """)
    shown = [column for column in table.columns if column.name != "problem"]
    shown += [column for column in ODS_VERSION_COLUMNS if column.name == "fetched_at"]
    connection.execute(f"""
        create view {relation}_current as select {quoted(column.name for column in shown)}
        from {relation} where is_latest and not is_gone and problem is null
    """)
    _describe(connection, "table", relation, f"Every version. {table.purpose}", columns)
    _describe(connection, "view", f"{relation}_current", table.purpose, shown)


def define_import(connection: Connection, table: ImportTable) -> None:
    undone = Column(
        "undone_at", "timestamptz", "When it was undone or replaced. NULL if it counts."
    )
    _create_or_extend(connection, table, (*table.columns, undone), "primary key (import_id, line)")
    connection.execute(f"""
        create or replace view {table.relation}_current as
        select {quoted(column.name for column in table.columns)}
        from {table.relation} where undone_at is null
    """)
    _describe(connection, "view", f"{table.relation}_current", table.purpose, table.columns)


def define_config(connection: Connection, table: ConfigTable) -> None:
    identity = quoted(("site_id", *table.key, "effective_from"))
    _create_or_extend(connection, table, table.columns, f"unique nulls not distinct ({identity})")
    same_group = "".join(
        f' and own."{name}" is not distinct from rule."{name}"' for name in table.replaces
    )
    # The one place that knows which rows apply. It is simple enough for the planner to inline.
    connection.execute(f"""
        create or replace function {table.relation}_on(bigint, date)
        returns setof {table.relation} language sql stable parallel safe as $$
            select * from {table.relation} as rule
            where {IN_FORCE.format("rule")} and (
                rule.site_id = $1 or rule.site_id is null and not exists (
                    select from {table.relation} as own
                    where own.site_id = $1 and {IN_FORCE.format("own")}{same_group}
                )
            )
        $$
    """)


def define_closed(connection: Connection, table: ClosedTable) -> None:
    _create_or_extend(connection, table, table.columns, f"primary key ({quoted(table.key)})")
    connection.execute(f"""
        create or replace trigger never_changes
        before update or delete or truncate on {table.relation}
        execute function etl_admin.refuse_change_to_closed()
    """)
    if table.name != CLOSED_PAYROLL:
        connection.execute(f"""
            create or replace trigger grows_only_while_closing before insert on {table.relation}
            for each row execute function etl_admin.refuse_change_to_closed()
        """)


def define_derived(connection: Connection, table: DerivedTable) -> bool:
    """Returns whether an existing table's columns had to change."""
    relation, columns = table.relation, (*table.columns, UPDATED_AT)
    is_scd2 = isinstance(table, SqlTable) and table.is_scd2
    reshaped = False
    if exists(connection, relation):
        reshaped = _reshape(connection, relation, columns)
    else:
        connection.execute(
            f"create table {relation} "
            f"({column_definitions(columns)}, primary key ({quoted(row_key(table))}))"
        )
        if table.day and table.day != table.key[0]:
            connection.execute(f'create index on {relation} ("{table.day}")')
        if is_scd2:
            key = quoted(table.key)
            # A one-point range stands in for equality, which GiST has only with an extension.
            connection.execute(f"""
                create unique index on {relation} ({key}) where scd2_is_current = 1;
                alter table {relation}
                    add check (scd2_start_time < scd2_end_time and scd2_is_current in (0, 1)),
                    add exclude using gist (
                        numrange({key}, {key}, '[]') with =,
                        tstzrange(scd2_start_time, scd2_end_time) with &&
                    )
            """)
    connection.execute(f"alter table {relation} alter updated_at set default now()")
    _describe(connection, "table", relation, table.purpose, columns)
    return reshaped


def define_ex_view(connection: Connection, table: SqlTable, source: OdsTable) -> None:
    # The last key column is the source's own key; a per-day table has the hall and day before it.
    parts = table.key if source.shape == "per_day" else table.key[-1:]
    record_key = " || ':' || ".join(
        f"""to_char(main."{name}", 'YYYY-MM-DD')""" if name == table.day else f'main."{name}"::text'
        for name in parts
    )
    fields = [field for field in table.left_out if field.kind != "json"]
    values = "".join(
        f', etl_admin.mask(source."{field.name}") as "{field.name}"'
        if field.personal
        else f', source."{field.name}"'
        for field in fields
    )
    connection.execute(f"""
        create view {table.relation}_ex as
        select {quoted(table.key, "main.")}{values}
        from {table.relation} as main
        left join {source.relation}_current as source on source.record_key = {record_key}
        {"where main.scd2_is_current = 1" if table.is_scd2 else ""}
    """)
    keys = [column for column in table.columns if column.name in table.key]
    purpose = f"The fields of {source.name} that {table.name} leaves out."
    _describe(connection, "view", f"{table.relation}_ex", purpose, (*keys, *fields))


def row_key(table: DerivedTable) -> tuple[str, ...]:
    is_scd2 = isinstance(table, SqlTable) and table.is_scd2
    return (*table.key, "scd2_version") if is_scd2 else table.key


def column_definitions(columns: Iterable[Column]) -> str:
    return ", ".join(f'"{column.name}" {column.type}' for column in columns)


def _create_or_extend(
    connection: Connection, table: Table, columns: Sequence[Column], constraint: str
) -> None:
    """These rows cannot be derived again, so anything but a new column takes a migration."""
    additions = ", ".join(f"add if not exists {column_definitions([c])}" for c in columns)
    connection.execute(f"""
        create table if not exists {table.relation} ({column_definitions(columns)}, {constraint});
        alter table {table.relation} {additions}
    """)
    _describe(connection, "table", table.relation, table.purpose, columns)


def _reshape(connection: Connection, relation: str, columns: Sequence[Column]) -> bool:
    def types(of: str) -> dict[str, str]:
        query = """
            select attname, format_type(atttypid, atttypmod) from pg_attribute
            where attrelid = $1::regclass and attnum > 0 and not attisdropped order by attnum
        """
        return dict(connection.execute(query, [of]).fetchall())

    # A scratch table lets Postgres spell the wanted types the way it spells the stored ones.
    connection.execute(f"create temp table wanted ({column_definitions(columns)})")
    stored, wanted = types(relation), types("pg_temp.wanted")
    connection.execute("drop table pg_temp.wanted")
    changes = [f'drop "{name}"' for name in stored if stored[name] != wanted.get(name)]
    changes += [f'add "{name}" {kind}' for name, kind in wanted.items() if kind != stored.get(name)]
    if changes:
        connection.execute(f"alter table {relation} {', '.join(changes)}")
    return bool(changes)


def _describe(
    connection: Connection, kind: str, relation: str, purpose: str, columns: Iterable[Column]
) -> None:
    comments = {f"{kind} {relation}": purpose}
    comments |= {f'column {relation}."{column.name}"': column.about for column in columns}
    connection.execute(
        ";".join(f"comment on {what} is {sql.quote(text)}" for what, text in comments.items())
    )
