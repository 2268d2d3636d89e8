"""Traces the columns of a DWD or DWS table to the columns of its inputs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from etl_assets.lineage.model import Column, Dataset, Role
from etl_assets.lineage.own.relations import Relations, dataset_for, ex_fields
from etl_assets.lineage.rows import Field, Origin, Rows, dataset_rows, doubt, merged, unknown_rows
from etl_assets.lineage.sql.tracer import Tracer, postgres_text
from etl_assets.tables.spec import (
    PARAMETERS,
    UPDATED_AT,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    PythonTable,
    Query,
    SqlTable,
)
from etl_assets.tables.table_file import suggestion

IN_PYTHON = "handed to the Python code, which may choose rows by it"
# The columns by which each kind of table's view or function picks its rows.
PICKED_BY = {
    OdsTable: (("is_latest", "is_gone", "problem"), "the live, readable version of each record"),
    ImportTable: (("undone_at",), "imports that were not undone"),
    ConfigTable: (("site_id", "effective_from", "effective_to"), "the rules in force"),
}


@dataclass(frozen=True)
class TableTracer:
    relations: Relations
    # Wording the rules takes about as long as all the rest.
    with_rules: bool = True

    def rows(self, table: DerivedTable) -> Rows:
        """A field for each stored column."""
        if isinstance(table, PythonTable):
            rows = self._python(table)
        else:
            assert isinstance(table, SqlTable)
            rows = self._query(table.query)
            rows = _as_periods(table, rows) if table.is_scd2 else rows
        stamp = Field(UPDATED_AT.name, Origin(rule="the time of the write"))
        return replace(rows, fields=(*rows.fields, stamp))

    def ex_rows(self, table: SqlTable) -> Rows:
        main = self._rows_of(dataset_for(table))
        source = self._rows_of(Dataset(f"{table.source}_current"))
        keys = [Field(name, main.find(name)) for name in table.key]
        fields = (
            Field(field.name, source.find(field.name).by("masked" * field.personal))
            for field in ex_fields(table)
        )
        joined = merged([source.find("record_key"), *(key.origin for key in keys)])
        rows = Rows((*keys, *fields)).consulting(main, source)
        rows = rows.shaped_by(joined.used_to(Role.JOIN, "the key is the source's record_key"))
        if table.is_scd2:
            return rows.shaped_by(_picking(main, ["scd2_is_current"], "scd2_is_current = 1"))
        return rows

    def _query(self, query: Query) -> Rows:
        tracer = Tracer(self._rows_of, _worded if self.with_rules else lambda _: "")
        return tracer.query(sqlglot.parse_one(query.sql, dialect="postgres"))

    def _rows_of(self, dataset: Dataset) -> Rows:
        relation = self.relations.find(dataset)
        if relation is None:
            return unknown_rows(f"the function {dataset} cannot be seen into")
        rows = dataset_rows(relation.dataset, (Column(c.name, c.type) for c in relation.columns))
        if dataset.name == relation.dataset.name:
            return rows
        names, rule = next(v for kind, v in PICKED_BY.items() if isinstance(relation.table, kind))
        return rows.shaped_by(_picking(rows, names, rule))

    def _python(self, table: PythonTable) -> Rows:
        frames = {name: self._query(query) for name, query in table.queries.items()}
        handed = {
            f"{name}.{f.name}": f.origin for name, rows in frames.items() for f in rows.fields
        }

        def origins(declared: tuple[str, ...]) -> Iterator[Origin]:
            if not declared:
                yield doubt('its header lacks sources = ["query.column", ...]')
            for name in declared:
                hint = suggestion(name, list(handed))
                yield handed.get(name) or doubt(f"no query returns its source {name}.{hint}")

        fields = tuple(
            Field(name, merged(origins(declared)).by(f"Python, from {', '.join(declared)}"))
            for name, declared in table.sources.items()
        )
        used = {name for declared in table.sources.values() for name in declared}
        others = merged(origin for name, origin in handed.items() if name not in used)
        rows = Rows(fields).consulting(*frames.values())
        return rows.shaped_by(others.used_to(Role.FILTER, IN_PYTHON))


def _as_periods(table: SqlTable, versions: Rows) -> Rows:
    seen, gone, number = map(versions.find, ("fetched_at", "is_gone", "version_id"))
    names = {column.name for column in table.columns}
    rules = {
        "scd2_start_time": (seen, "when a change was first seen"),
        "scd2_end_time": (seen, "when the next change, or the deletion, was first seen"),
        "scd2_is_current": (merged([seen, gone]), "1 while the period has no end"),
        "scd2_version": (seen, "the period's number, in order of time"),
    }
    fields = (
        *(field for field in versions.fields if field.name in names),
        *(Field(name, origin.by(rule)) for name, (origin, rule) in rules.items()),
    )
    return replace(versions, fields=fields).shaped_by(
        gone.used_to(Role.FILTER, "a deletion ends the period"),
        number.used_to(Role.ORDER, "of versions seen at one instant, the last counts"),
    )


def _picking(rows: Rows, names: Iterable[str], rule: str) -> Origin:
    return merged(map(rows.find, names)).used_to(Role.FILTER, rule)


def _worded(node: exp.Expr) -> str:
    return re.sub(r"\$([1-3])\b", lambda at: f":{PARAMETERS[int(at[1]) - 1]}", postgres_text(node))
