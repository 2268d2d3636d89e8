"""Collects what one file reads and writes, and turns traced rows into edges."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from etl_assets.lineage.model import (
    Column,
    Constant,
    Dataset,
    Edge,
    Job,
    JobKind,
    Kind,
    Role,
    Unresolved,
)
from etl_assets.lineage.rows import UNNAMED, Origin, Rows, dataset_rows
from etl_assets.lineage.scan_databases import Connection, Databases
from etl_assets.lineage.scan_files import UnreadableError
from etl_assets.lineage.scan_secrets import SECRET_NAME
from etl_assets.lineage.sql.holes import has_hole, spelled

WHOLE_FILE = "the file cannot be read"
MAX_AFFECTED = 5


class Findings:
    """`place` is the step, dataset or line being read. It heads whatever is noted."""

    def __init__(self, path: Path, kind: JobKind, databases: Databases) -> None:
        self.path, self.kind, self.databases = path, kind, databases
        self.name = path.stem
        self.place = ""
        self.parameters: list[str] = []
        self.calls: list[Path] = []
        self._id = str(path)
        self._reads: set[Dataset] = set()
        self._writes: set[Dataset] = set()
        self._edges: set[Edge] = set()
        self._constants: set[Constant] = set()
        self._connections: set[tuple[str, str]] = set()
        # Each with the columns whose lineage it leaves incomplete.
        self._unresolved: dict[Unresolved, dict[str, None]] = {}

    def note(self, reason: str, *affected: str) -> None:
        columns = self._unresolved.setdefault(Unresolved(self.place, spelled(reason)), {})
        columns |= dict.fromkeys(affected)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Whatever goes wrong with one file is listed, and the scan goes on to the next."""
        try:
            yield
        except UnreadableError as error:
            self._unresolved[Unresolved(WHOLE_FILE, str(error))] = {}
        except Exception as error:
            # Only the type, since the message may quote the file.
            self.note(f"the scanner failed here ({type(error).__name__}) and skipped the rest")

    def locate(self, table: Dataset, connection: Connection) -> Dataset | None:
        """None for a table whose name is not known until it runs."""
        if has_hole(table.name):
            self.note(f"the name {table} depends on a variable that has no value here")
            return None
        if has_hole(table.schema + table.database):
            self.note(f"the schema of {table} depends on a variable that has no value here")
            table = Dataset(table.name, spelled(table.schema), spelled(table.database), table.kind)
        own = self.databases.locate(Dataset(""), connection).database
        names = {connection.name.lower(), connection.address} - {own, ""}
        self._connections |= {(name, own) for name in names}
        return self.databases.locate(table, connection)

    def rows_of(self, dataset: Dataset) -> Rows:
        return dataset_rows(dataset, self.databases.catalogue.columns(dataset))

    def read(self, dataset: Dataset) -> Rows:
        self._reads.add(dataset)
        if dataset.kind is Kind.ROUTINE:
            self.note(f"what the routine {dataset} reads and writes is not known from its call")
        return self.rows_of(dataset)

    def write(self, target: Dataset, rows: Rows) -> None:
        """Each field goes to the column of its name."""
        self._writes.add(target)
        typed = {each.name: each for each in self.databases.catalogue.columns(target) or ()}
        giving = {dataset for each in rows.unlisted for dataset in each.datasets}
        for name, origin in rows.fields:
            if has_hole(name):
                self.note(f"the name of the column {target}.{name} depends on a variable")
                continue
            if re.fullmatch(rf"{UNNAMED}\d+", name):
                self.note(f"the column of {target} for {origin.rule} is not known: it has no alias")
                continue
            column = typed.get(name, Column(name))
            rule = "" if SECRET_NAME.search(name) else origin.rule
            if origin.is_constant:
                self._constants.add(Constant(target, column, self._id, rule))
            for dataset, source in origin.sources:
                giving.add(dataset)
                self._edges.add(Edge(dataset, target, self._id, source, column, rule=rule))
            self._add_uses(target, column, origin)
        self._add_uses(target, None, rows.shaping)
        for each in rows.unlisted:
            for reason in sorted(each.origin.doubts):
                self.note(reason, f"{target}.*")
            if each.datasets:
                self.note(f"{target} gets every column of {each}; a catalogue would name them")
        for dataset in giving | rows.reads:
            role = Role.VALUE if dataset in giving else Role.FILTER
            self._edges.add(Edge(dataset, target, self._id, role=role))

    def _add_uses(self, target: Dataset, column: Column | None, origin: Origin) -> None:
        for (dataset, source), role, rule in origin.uses:
            if source:
                self._edges.add(Edge(dataset, target, self._id, source, column, role, rule))
            else:
                self._edges.add(Edge(dataset, target, self._id, role=Role.FILTER))
        for reason in sorted(origin.doubts):
            self.note(reason, f"{target}.{column.name}" if column else f"the rows of {target}")

    def job(self) -> Job:
        return Job(
            self._id,
            self.name,
            self.kind,
            tuple(sorted(self._reads)),
            tuple(sorted(self._writes)),
            tuple(sorted(self._edges, key=_edge_order)),
            tuple(sorted(self._constants, key=lambda each: (each.target, each.column, each.rule))),
            _distinct(map(str, self.calls)),
            _distinct(self.parameters),
            tuple(
                replace(each, reason=f"{each.reason} (affects {_first(list(columns))})")
                if columns
                else each
                for each, columns in self._unresolved.items()
            ),
            tuple(sorted(self._connections)),
        )


def _first(names: list[str]) -> str:
    more = len(names) - MAX_AFFECTED
    return ", ".join(names[:MAX_AFFECTED]) + (f" and {more} more" if more > 0 else "")


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _edge_order(edge: Edge) -> tuple[object, ...]:
    into, out_of = (each.name if each else "" for each in (edge.target_column, edge.source_column))
    return edge.target, into, edge.source, out_of, edge.role, edge.rule
