"""In words: how each of our own tables is kept up to date, and which columns may be NULL."""

from collections.abc import Iterator

from etl_assets.lineage.own.relations import Relation
from etl_assets.tables.spec import (
    SCD2_COLUMNS,
    UPDATED_AT,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    Reach,
    SqlTable,
)

READS = {
    "windowed": "read by time window, a month at most at a time",
    "snapshot": "read whole, once a run",
    "per_day": "read with one request per hall and day",
    "per_bill": "read with one request per new or changed bill",
}
REACHES = {"month": "its month", "later": "that day and all later ones", "all": "every day"}
ALWAYS_SET = {"version_id", "record_key", "content_hash", "fetched_at", "is_gone", "is_latest"}


def update_strategy(relation: Relation) -> Iterator[str]:
    table = relation.table
    if table is None:
        yield "Rows are added as a side effect of loading bills."
    elif relation.dataset.name != table.name:
        yield f"A view, which is as fresh as {table.name}."
    elif isinstance(table, OdsTable):
        yield f"Append only: {READS[table.shape]}, with {table.scope} scope."
        yield f"A new, changed or vanished record, by its {table.key}, adds a version."
    elif isinstance(table, ImportTable):
        yield "Each import adds its rows. Undoing or replacing one sets undone_at on them."
    elif isinstance(table, ConfigTable):
        yield "Seeding replaces the rows, and earlier versions are kept in the history."
    elif isinstance(table, DerivedTable):
        yield from _derived(table)
    else:
        yield "Rows are added by a command, and are never changed or built again."


def never_null(relation: Relation) -> set[str]:
    table, names = relation.table, {column.name for column in relation.columns}
    if isinstance(table, OdsTable):
        return ALWAYS_SET | {f.name for f in table.fields if f.required and not f.may_be_null}
    if isinstance(table, DerivedTable):
        generated = (column.name for column in (UPDATED_AT, *SCD2_COLUMNS))
        return {*table.key, *generated, *([table.day] if table.day else [])}
    if isinstance(table, ConfigTable):
        return names - set(table.optional)
    if isinstance(table, ImportTable):
        # A sheet may leave the hall out, but then the command supplies it.
        optional = {column.name for column in table.sheet_columns if column.optional} - {"site_id"}
        return names - optional - {"undone_at"}
    return set(getattr(table, "key", ())) if table else names


def _derived(table: DerivedTable) -> Iterator[str]:
    key = ", ".join(table.key)
    if isinstance(table, SqlTable) and table.is_scd2:
        yield f"Type 2 history: a row for each period in which a {key} stayed the same."
    span = f"by {table.grain} of {table.day}" if table.day else "whole"
    yield f"Built {span}, compared by {key}, and only the differences are written."
    if table.recent_days:
        yield f"Only month ends and the last {table.recent_days} loaded days hold rows."
    for name, reach in table.inputs.items() if table.day else ():
        yield f"A changed day of {name} builds {_reached(reach)} again."


def _reached(reach: Reach) -> str:
    following = f" and the {reach.following_days} after it" if reach.following_days else ""
    return REACHES.get(reach.kind, f"that day{following}")
