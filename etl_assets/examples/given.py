"""Fills the sandbox with an example's rows, and builds the tables between them and its own."""

from datetime import date, datetime

import psycopg

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.examples.cells import TypedRow, typed_row
from etl_assets.examples.example_file import Example
from etl_assets.examples.sandbox import Sandbox, Slot, read_inputs
from etl_assets.tables.spec import LOADED_DAYS, SITE_PROFILES, ConfigTable, DerivedTable, OdsTable
from etl_assets.tables.table_file import suggestion
from etl_assets.warehouse.connection import copy_rows

LONGEST_SPAN_DAYS = 3_660
FIRST_FETCH = "2000-01-01 00:00:00+08"


def load_example(
    sandbox: Sandbox, table: DerivedTable, example: Example, expected: list[TypedRow]
) -> None:
    """Call this inside `sandbox.undone()`."""
    upstream = _upstream(sandbox, table, set(example.given))
    given = _typed_rows(sandbox, table, example, upstream)
    for name in upstream:
        if name in given or not isinstance(sandbox.slots[name].table, ConfigTable):
            sandbox.empty(sandbox.slots[name])
    for name, rows in given.items():
        try:
            sandbox.put(sandbox.slots[name], rows)
        except psycopg.IntegrityError as error:
            problem = error.diag.message_detail or error.diag.message_primary
            raise example.error(example.given[name].line, f"{name}: {problem}") from None
    if LOADED_DAYS not in given:
        _mark_loaded(sandbox, example, given | {table.name: expected})
    filled = set(given)
    for name, between in sandbox.catalog.of(DerivedTable).items():
        if name in upstream and name not in given and filled & read_inputs(between).keys():
            slot, built = sandbox.slots[name], sandbox.build(between, sandbox.kept(between))
            copy_rows(sandbox.connection, slot.scratch, slot.names, built)
            filled.add(name)


def _upstream(sandbox: Sandbox, table: DerivedTable, given: set[str]) -> set[str]:
    """What the table is built from, as far back as the tables that are given."""
    found = {LOADED_DAYS}
    for name in read_inputs(table):
        found.add(name)
        parent = sandbox.slots[name].table
        if isinstance(parent, DerivedTable) and name not in given:
            found |= _upstream(sandbox, parent, given)
    return found


def _typed_rows(
    sandbox: Sandbox, table: DerivedTable, example: Example, upstream: set[str]
) -> dict[str, list[TypedRow]]:
    defaults = {}
    for name, row in example.defaults.items():
        if name not in sandbox.slots or name == table.name:
            hint = suggestion(name, sorted(upstream))
            raise example.error(row.line, f"{table.name} is not built from {name}.{hint}")
        defaults[name] = typed_row(sandbox, example, sandbox.slots[name], row)
    given = {}
    for name, written in example.given.items():
        if name not in upstream:
            is_cut_off = name in _upstream(sandbox, table, set())
            problem = (
                f"{name} would go unread, since the table that reads it is given too."
                if is_cut_off
                else f"{table.name} is not built from {name}.{suggestion(name, sorted(upstream))}"
            )
            raise example.error(written.line, problem)
        slot = sandbox.slots[name]
        rows = [defaults.get(name, {}) | typed_row(sandbox, example, slot, r) for r in written.rows]
        given[name] = [_bookkeeping(sandbox, slot, r, at) | r for at, r in enumerate(rows, 1)]
    return given


def _bookkeeping(sandbox: Sandbox, slot: Slot, row: TypedRow, number: int) -> TypedRow:
    """What a load would have added to the row, and without which it would count nowhere."""
    table = slot.table
    if isinstance(table, ConfigTable):
        return {"effective_from": str(ALL_DAYS.first), "is_example": "false"}
    added: TypedRow = {"version_id": str(number), "fetched_at": FIRST_FETCH}
    if slot.name == SITE_PROFILES:
        return added | {"content_hash": str(number)}
    if not isinstance(table, OdsTable):
        return {}
    if table.time and (time := row.get(table.time)) and _is_usual(time):
        added["biz_date"] = str(sandbox.calendar.day_of(datetime.fromisoformat(time)))
    return added | {"record_key": row.get(table.key), "is_latest": "true", "is_gone": "false"}


def _mark_loaded(sandbox: Sandbox, example: Example, tables: dict[str, list[TypedRow]]) -> None:
    """Each hall that the example names, from the first day that it names to the last."""
    rows = [(sandbox.slots[name].day, row) for name, own in tables.items() for row in own]
    halls = {hall for _, row in rows if (hall := row.get("site_id")) and hall.isdecimal()}
    named = [day for column, row in rows if column and (day := row.get(column))]
    if days := [date.fromisoformat(day) for day in named if _is_usual(day)]:
        span = DayRange(min(days), max(days))
        if len(span) > LONGEST_SPAN_DAYS:
            raise example.error(example.line, f"its days, {span}, span more than ten years.")
        loaded = ({"site_id": hall, "biz_date": day} for hall in halls or "0" for day in span)
        sandbox.put(sandbox.slots[LOADED_DAYS], loaded)


def _is_usual(moment: str) -> bool:
    """Postgres also has days that Python lacks, such as `infinity`."""
    return moment[4:5] == "-" and moment[:4].isdecimal() and not moment.endswith("BC")
