"""What is profiled: some live rows of a table, and their columns."""

from dataclasses import dataclass, replace

from psycopg import sql

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.errors import EtlError
from etl_assets.profiling.payloads import declared_names, payload_fields
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.columns import columns_of, day_column, is_monthly
from etl_assets.tables.spec import ODS_VERSION_COLUMNS, ImportTable, OdsTable, Table
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.personal import personal_columns

# Taking a payload apart costs as much as profiling a hundred typed values.
PAYLOADS_READ = 2_000
MOST_UNDECLARED = 200
BOOKKEEPING = {"record_key", "content_hash", "problem", *(it.name for it in ODS_VERSION_COLUMNS)}


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    # Postgres's category of the type: S for strings, N numbers, D dates and times, B booleans.
    category: str
    sql: str
    is_hidden: bool = False
    is_masked: bool = False

    def shown(self, value: str) -> str:
        """SQL for a value of this column as text that is safe to print."""
        if self.is_hidden:
            return f"repeat('*', least(length(({value})::text), 12))"
        return f"etl_admin.mask(({value})::text)" if self.is_masked else f"({value})::text"


@dataclass(frozen=True)
class Subject:
    table: Table
    relation: str
    # The condition for the days that were asked for.
    is_asked: str
    attributes: tuple[Attribute, ...]

    @property
    def rows(self) -> str:
        return f"{self.relation} where {self.is_asked}"


def live_rows(connection: Connection, catalog: Catalog, table: Table, days: DayRange) -> Subject:
    relation = table.relation + ("_current" if isinstance(table, OdsTable | ImportTable) else "")
    stored = connection.execute(
        "select attname, typcategory from pg_attribute inner join pg_type on pg_type.oid = atttypid"
        " where attrelid = to_regclass($1)",
        [relation],
    )
    categories: dict[str, str] = dict(stored.fetchall())
    columns = list(columns_of(table))
    if isinstance(table, OdsTable):
        unused = {"site_id": table.scope == "tenant", "biz_date": not table.is_dated}
        columns = [it for it in columns if it.name not in BOOKKEEPING and not unused.get(it.name)]
    if any(column.name not in categories for column in columns):
        raise EtlError(f"{table.name} is new, or its file has changed. Run `etl init`.")
    personal = personal_columns(catalog, table)
    attributes = []
    for column in columns:
        category, value = categories[column.name], f'"{column.name}"'
        if category not in "SNDB":
            category, value = "S", f"{value}::text"
        is_hidden = column.name in personal
        attributes.append(
            Attribute(column.name, column.type, category, value, is_hidden, category == "S")
        )
    is_asked = "true"
    if days != ALL_DAYS and (day := day_column(table)):
        days = days.whole_months() if is_monthly(table) else days
        is_asked = f""""{day}" between '{days.first}' and '{days.last}'"""
    return Subject(table, relation, is_asked, tuple(attributes))


def undeclared_fields(connection: Connection, subject: Subject) -> Subject:
    """The fields of the newest payloads that have no column. Any of them may be personal."""
    table = subject.table
    assert isinstance(table, OdsTable)
    # `offset 0` keeps the planner from taking each payload apart once for each of its fields.
    relation = f"""(
        select (
            select jsonb_object_agg(name, value #>> '{{}}') from {payload_fields(table, "payload")}
                as field
        ) as fields, payload
        from (
            select payload from {table.relation}
            where is_latest and not is_gone and problem is null and {subject.is_asked}
            order by version_id desc limit {PAYLOADS_READ}
        ) as newest offset 0
    ) as record"""
    found = connection.execute(
        f"""
        select name, etl_admin.mask(name), coalesce(
            string_agg(distinct kind, ' or ') filter (where kind <> 'null'), 'null'
        ), bool_and(kind = 'null' or value::text ~ '^-?[0-9]{{1,30}}([.][0-9]{{1,30}})?$')
        from {relation}, {payload_fields(table, "payload")} as field, json_typeof(value) as kind
        where lower(name) <> all($1)
        group by name order by lower(name), name limit {MOST_UNDECLARED}
        """,
        [list(declared_names(table))],
    )
    attributes = []
    for name, shown_name, kind, is_number in found:
        value = f"(fields ->> {sql.quote(name)})"
        if is_number:
            attributes.append(Attribute(shown_name, kind, "N", f"{value}::numeric", is_masked=True))
        else:
            attributes.append(Attribute(shown_name, kind, "S", value, is_hidden=kind != "boolean"))
    return replace(subject, relation=relation, is_asked="true", attributes=tuple(attributes))
