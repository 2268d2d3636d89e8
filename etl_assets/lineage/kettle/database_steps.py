"""The steps that read and write databases."""

from collections.abc import Iterable
from dataclasses import replace

from etl_assets.lineage.kettle.field_steps import FIELDS
from etl_assets.lineage.kettle.row_steps import looked_up
from etl_assets.lineage.kettle.step import (
    Step,
    StepReader,
    added,
    having,
    joined,
    only,
    removed,
    replaced,
)
from etl_assets.lineage.model import Dataset, Kind, Role
from etl_assets.lineage.rows import Origin, Rows, unknown_rows
from etl_assets.lineage.scan_files import text, texts
from etl_assets.lineage.sql.names import dataset_named

# A dimension's attributes that Kettle fills itself, whichever stream field the dialog shows.
AUTOMATIC_UPDATES = frozenset(
    {"DateInsertedOrUpdated", "DateInserted", "DateUpdated", "LastVersion"}
)


def _table(step: Step, within: str = ".") -> Dataset | None:
    run = step.run
    if step.is_on("tablename_in_field"):
        run.findings.note("the name of the table comes from a field, at run time")
        return None
    name, schema = (run.fill(step.text(f"{within}/{tag}")) for tag in ("table", "schema"))
    if not name:
        run.findings.note("the step names no table")
        return None
    return run.findings.locate(dataset_named(name, schema), run.session(step.node).connection)


def _table_rows(step: Step, table: Dataset | None, is_read: bool) -> Rows:
    if not table:
        return unknown_rows(f"the table of step {step.text('name')} is not known")
    return step.run.findings.read(table) if is_read else step.run.findings.rows_of(table)


def _write(step: Step, table: Dataset | None, rows: Rows) -> None:
    if table:
        step.run.findings.write(table, rows)


def _columns(
    step: Step, rows: Rows, each: str, column: str, source: str
) -> list[tuple[str, Origin]]:
    return [
        (
            text(node, column) or text(node, source),
            rows.find(text(node, source) or text(node, column)),
        )
        for node in step.node.findall(each)
    ]


def _sql(step: Step, arguments: Iterable[Origin]) -> Rows:
    rows = step.run.session(step.node).run(step.run.fill(step.text("sql")), list(arguments))
    # Kettle numbers a name that a query returns twice.
    return added(replace(rows, fields=()), rows.fields)


def _table_input(step: Step) -> Rows:
    # Its incoming rows only fill the question marks.
    given = step.rows()
    return _sql(step, map(given.at, range(step.text("sql").count("?") if step.inputs else 0)))


def _database_join(step: Step) -> Rows:
    rows, names = step.rows(), step.texts("parameter/field/name")
    return joined(having(rows, names), _sql(step, map(rows.find, names)))


def _execute(step: Step) -> Rows:
    rows = step.rows()
    names = step.texts("arguments/argument/name") if step.is_on("execute_each_row") else []
    arguments = [rows.find(name) for name in names]
    sql = step.run.fill(step.text("sql"))
    # Unless they are bound, the values are pasted in, and so they may stand inside quotes.
    step.run.session(step.node).run(sql.replace("'?'", "?") if names else sql, arguments)
    counts = (step.text(f"{kind}_field") for kind in ("insert", "update", "delete", "read"))
    return added(rows, ((name, Origin(rule=step.rule)) for name in counts))


def _dynamic_sql(step: Step) -> Rows:
    return joined(step.rows(), step.unknown("its SQL comes from a field, at run time"))


def _procedure(step: Step) -> Rows:
    rows = step.rows()
    name = replace(dataset_named(step.run.fill(step.text("procedure"))), kind=Kind.ROUTINE)
    routine = step.run.findings.locate(name, step.run.session(step.node).connection)
    results = _table_rows(step, routine, is_read=True)
    outputs = step.texts("result/name") + step.texts("lookup/arg[direction='OUT']/name")
    for field in step.texts("lookup/arg[direction='INOUT']/name"):
        rows = replaced(rows, field, results.find(field))
    return added(rows.consulting(results), ((name, results.find(name)) for name in outputs))


def _database_lookup(step: Step) -> Rows:
    return looked_up(step, step.rows(), _table_rows(step, _table(step, "lookup"), is_read=True))


def _table_output(step: Step) -> Rows:
    rows, table = step.rows(), _table(step)
    columns = _columns(step, rows, FIELDS, "column_name", "stream_name")
    _write(step, table, only(rows, columns) if step.is_on("specify_fields") else rows)
    if table and step.is_on("partitioning_enabled"):
        step.run.findings.note(f"{table} stands for tables whose names end in a month or a day")
    if not step.is_on("return_keys"):
        return rows
    # The step does not say which column the generated key is in.
    key = _table_rows(step, table, is_read=False).counted().by(step.rule)
    return added(rows, [(step.text("return_field"), key)])


def _bulk_load(step: Step) -> Rows:
    rows = step.rows()
    # `stream_name` is the table's column here, whatever it sounds like.
    columns = _columns(step, rows, "mapping", "stream_name", "field_name")
    _write(step, _table(step), only(rows, columns) if columns else rows)
    return rows


def _change_by_key(step: Step) -> Rows:
    rows = step.rows()
    keys = step.used(
        rows, step.texts("lookup/key/name") + step.texts("lookup/key/name2"), Role.JOIN
    )
    columns = _columns(step, rows, "lookup/value", "name", "rename")
    _write(step, _table(step, "lookup"), only(rows, columns).shaped_by(keys))
    return rows


def _dimension(step: Step) -> Rows:
    rows, table, updates = step.rows(), _table(step), step.is_on("update")
    dimension = _table_rows(step, table, is_read=not updates)
    key = step.text("fields/return/name")
    returned = [(step.text("fields/return/rename") or key, dimension.find(key))]
    if updates:
        columns = _columns(step, rows, "fields/key", "lookup", "name")
        for each in step.node.findall(FIELDS):
            is_automatic = text(each, "update") in AUTOMATIC_UPDATES
            names = [] if is_automatic else texts(each, "name")
            origin = rows.find(names[0]) if names else Origin(rule=step.rule)
            columns.append((text(each, "lookup"), origin))
        when = step.computed(rows, step.texts("fields/date/name"))
        columns += ((step.text(f"fields/date/{end}"), when) for end in ("from", "to"))
        made = (key, step.text("fields/return/version"))
        _write(
            step, table, only(rows, [*columns, *((name, Origin(rule=step.rule)) for name in made)])
        )
    else:
        returned += _columns(step, dimension, FIELDS, "name", "lookup")
    return added(rows.consulting(dimension), returned).shaped_by(
        step.used(rows, step.texts("fields/key/name") + step.texts("fields/date/name"), Role.JOIN),
        step.used(dimension, step.texts("fields/key/lookup"), Role.JOIN),
    )


def _combination(step: Step) -> Rows:
    rows, table, key = step.rows(), _table(step), step.text("fields/return/name")
    columns = _columns(step, rows, "fields/key", "lookup", "name")
    _write(step, table, only(rows, [*columns, (key, Origin(rule=step.rule))]))
    dimension, names = _table_rows(step, table, is_read=False), step.texts("fields/key/name")
    rows = rows.consulting(dimension).shaped_by(step.used(rows, names, Role.JOIN))
    return added(
        removed(rows, names if step.is_on("replace") else ()), [(key, dimension.find(key))]
    )


BULK_LOADERS = ("GPBulkLoader", "GPLoad", "MonetDBBulkLoader", "MySQLBulkLoader", "OraBulkLoader")
DATABASE_SOURCES: dict[str, StepReader] = {
    "DBProc": _procedure,
    "ExecSQL": _execute,
    "TableInput": _table_input,
}
DATABASE_READERS: dict[str, StepReader] = {
    **dict.fromkeys((*BULK_LOADERS, "PGBulkLoader"), _bulk_load),
    **dict.fromkeys(("Delete", "InsertUpdate", "SynchronizeAfterMerge", "Update"), _change_by_key),
    "CombinationLookup": _combination,
    "DBJoin": _database_join,
    "DBLookup": _database_lookup,
    "DimensionLookup": _dimension,
    "DynamicSQLRow": _dynamic_sql,
    "ExecSQLRow": _dynamic_sql,
    "TableOutput": _table_output,
    "VerticaBulkLoader": _table_output,
}
