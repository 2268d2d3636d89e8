"""One job for each table of the warehouse, with the edges into that table."""

from collections.abc import Iterator

from etl_assets.lineage.model import Column, Constant, Edge, Job, JobKind, Role, Unresolved
from etl_assets.lineage.own.derived import TableTracer
from etl_assets.lineage.own.inputs import trace_input
from etl_assets.lineage.own.relations import Relation, Relations
from etl_assets.lineage.rows import Origin, Rows, Use
from etl_assets.tables.spec import (
    PARAMETERS,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    SqlTable,
    Table,
)

Found = Edge | Constant | Unresolved


def job_id(table_name: str) -> str:
    return f"asset:{table_name}"


def own_jobs(relations: Relations) -> Iterator[Job]:
    tracer = TableTracer(relations)
    tables: dict[str, Table] = {}
    found: dict[str, list[Found]] = {}
    for relation in relations.all:
        if table := relation.table:
            tables[table.name] = table
            found.setdefault(table.name, []).extend(_trace(relation, table, tracer))
    for name, items in found.items():
        edges = tuple(dict.fromkeys(item for item in items if isinstance(item, Edge)))
        constants = tuple(item for item in items if isinstance(item, Constant))
        yield Job(
            id=job_id(name),
            name=_job_name(tables[name]),
            kind=JobKind.ASSET,
            reads=tuple(sorted({edge.source for edge in edges})),
            writes=tuple(sorted({e.target for e in edges} | {c.target for c in constants})),
            edges=edges,
            constants=constants,
            parameters=_parameters(tables[name]),
            unresolved=tuple(item for item in items if isinstance(item, Unresolved)),
        )


def _trace(relation: Relation, table: Table, tracer: TableTracer) -> Iterator[Found]:
    job = job_id(table.name)
    if not isinstance(table, DerivedTable):
        return trace_input(relation, job)
    if isinstance(table, SqlTable) and relation.dataset.name != table.name:
        return _written(relation, tracer.ex_rows(table), job)
    return _written(relation, tracer.rows(table), job)


def _written(relation: Relation, rows: Rows, job: str) -> Iterator[Found]:
    def flows(origin: Origin, column: Column | None) -> Iterator[Found]:
        values = {Use(source, Role.VALUE, origin.rule) for source in origin.sources}
        # What chooses the rows is said once, for the table.
        uses = origin.uses - rows.shaping.uses if column else origin.uses
        for (dataset, source), role, rule in sorted(values | uses, key=str):
            yield Edge(dataset, relation.dataset, job, source, column, role, rule)
        yield from (Unresolved(column.name if column else "", why) for why in sorted(origin.doubts))

    for stored in relation.columns:
        column, origin = Column(stored.name, stored.type), rows.find(stored.name)
        if origin.is_constant:
            yield Constant(relation.dataset, column, job, origin.rule)
        yield from flows(origin, column)
    yield from flows(rows.shaping, None)


def _job_name(table: Table) -> str:
    if isinstance(table, OdsTable | DerivedTable):
        return f"{table.layer}/{table.name}"
    if isinstance(table, ImportTable):
        return f"etl import {table.kind}"
    return f"etl seed {table.name}" if isinstance(table, ConfigTable) else f"record {table.name}"


def _parameters(table: Table) -> tuple[str, ...]:
    if isinstance(table, OdsTable):
        return tuple(f"{name} = {value}" for name, value in table.parameters.items())
    text = table.text if isinstance(table, DerivedTable) else ""
    return tuple(name for name in PARAMETERS if f":{name}" in text)
