"""How the API, spreadsheets and configuration files fill the tables that no SQL builds."""

from collections.abc import Iterator, Mapping

from etl_assets.lineage.model import Column, Constant, Dataset, Edge, Kind
from etl_assets.lineage.own.relations import DAYS_LOADED, PROFILES, Relation
from etl_assets.tables.spec import BILLS, ConfigTable, ImportTable, OdsTable

# For a column: the fields that it is read from, and how. None stands for the record as a whole.
Filling = Mapping[str, tuple[list[Column | None], str]]
PROFILE_ID = Column("siteProfile.id", "integer")


def trace_input(relation: Relation, job: str) -> Iterator[Edge | Constant]:
    table = relation.table
    if isinstance(table, OdsTable):
        endpoint = Dataset(table.endpoint, kind=Kind.ENDPOINT)
        yield from _fill(relation, endpoint, _from_record(table), job, "set by the load")
        if table.name == BILLS:
            yield from _side_tables(endpoint, job)
    elif isinstance(table, ImportTable):
        sheet = Dataset(f"{table.kind} spreadsheet", kind=Kind.FILE)
        cells: Filling = {
            column.name: ([Column(column.headings[0], column.cell)], "")
            for column in table.sheet_columns
        }
        yield from _fill(relation, sheet, cells, job, "set by the import")
    elif isinstance(table, ConfigTable):
        cells = {column.name: ([Column(column.name, column.type)], "") for column in table.columns}
        yield from _fill(relation, Dataset(f"{table.name}.csv", kind=Kind.FILE), cells, job, "")
    else:
        for column in relation.columns:
            target = Column(column.name, column.type)
            yield Constant(relation.dataset, target, job, "recorded once, and never built again")


def _from_record(table: OdsTable) -> Filling:
    fields = {field.name: Column(field.source, field.kind) for field in table.fields}
    filling: dict[str, tuple[list[Column | None], str]] = {
        field.name: (
            [fields[field.name]],
            f"formerly {', '.join(field.formerly)}" if field.formerly else "",
        )
        for field in table.fields
    }
    filling |= {
        "record_key": ([fields[table.key]], "the record's key, as text"),
        "payload": ([None], "the whole record"),
        "content_hash": ([None], "a hash of the record"),
        "problem": ([None], "why the record cannot be read"),
        "is_gone": ([None], "the API no longer returns the record"),
        "biz_date": ([], "NULL: a snapshot has no day"),
        "site_id": ([], "NULL: the record is the tenant's"),
    }
    if table.time:
        filling["biz_date"] = ([fields[table.time]], "its business day")
    elif table.is_dated:
        filling["biz_date"] = ([None], "the day that was asked for")
    if table.scope == "hall":
        own = [Column(table.site_field, "integer")] if table.site_field else []
        filling["site_id"] = ([*own, PROFILE_ID], "the record's hall, or else the one asked")
    return filling


def _side_tables(bills: Dataset, job: str) -> Iterator[Edge | Constant]:
    days: Filling = {
        "site_id": ([None], "the hall that was asked"),
        "biz_date": ([None], "each day that was asked for"),
    }
    yield from _fill(DAYS_LOADED, bills, days, job, "")
    profile = Column("siteProfile", "json")
    profiles: Filling = {
        "site_id": ([PROFILE_ID], ""),
        "profile": ([profile], "from bills, and from any other dated record that has one"),
        "content_hash": ([profile], "a hash of the profile"),
    }
    yield from _fill(PROFILES, bills, profiles, job, "set by the load")


def _fill(
    relation: Relation, source: Dataset, filling: Filling, job: str, otherwise: str
) -> Iterator[Edge | Constant]:
    for column in relation.columns:
        target = Column(column.name, column.type)
        fields, rule = filling.get(column.name, ([], otherwise))
        if not fields:
            yield Constant(relation.dataset, target, job, rule)
        for field in fields:
            yield Edge(source, relation.dataset, job, field, target, rule=rule)
