"""Gives one name to a table that scanned files reach in different ways."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from etl_assets.lineage.model import Dataset, Job, Kind, Unresolved
from etl_assets.lineage.scan_databases import default_schemas


def unified(jobs: Sequence[Job]) -> tuple[Job, ...]:
    """A connection known only by name is the database that this name has wherever it is defined."""
    meanings: dict[str, set[str]] = defaultdict(set)
    for name, database in (pair for job in jobs for pair in job.connections):
        meanings[name].add(database)
    databases = {name: min(found) for name, found in meanings.items() if len(found) == 1}

    def in_database(table: Dataset) -> Dataset:
        # From a name to its address, and from there to what the address was declared to be.
        address = databases.get(table.database, table.database)
        return replace(table, database=databases.get(address, address))

    located = {table: in_database(table) for job in jobs for table in _tables(job)}
    known = set(located.values())

    def in_schema(table: Dataset) -> Dataset:
        placed = (replace(table, schema=name) for name in default_schemas(table))
        return next((each for each in placed if each in known), table)

    names = {table: in_schema(found) for table, found in located.items()}
    namesakes: dict[str, set[Dataset]] = defaultdict(set)
    for table in names.values():
        namesakes[table.name].add(table)
    renamed = (_renamed(job, lambda dataset: names.get(dataset, dataset)) for job in jobs)
    return tuple(
        replace(job, unresolved=(*job.unresolved, *_unplaced(job, namesakes))) for job in renamed
    )


def _tables(job: Job) -> list[Dataset]:
    return [dataset for dataset in (*job.reads, *job.writes) if dataset.kind is Kind.TABLE]


def _renamed(job: Job, name: Callable[[Dataset], Dataset]) -> Job:
    edges = (
        replace(edge, source=name(edge.source), target=name(edge.target)) for edge in job.edges
    )
    return replace(
        job,
        reads=tuple(dict.fromkeys(map(name, job.reads))),
        writes=tuple(dict.fromkeys(map(name, job.writes))),
        edges=tuple(dict.fromkeys(edges)),
        constants=tuple(replace(each, target=name(each.target)) for each in job.constants),
    )


def _unplaced(job: Job, namesakes: dict[str, set[Dataset]]) -> Iterator[Unresolved]:
    for table in dict.fromkeys(_tables(job)):
        others = {each.database for each in namesakes[table.name] if each.database}
        if others and not table.database:
            where = " or ".join(sorted(others))
            yield Unresolved("", f"{table} may be the one in {where}; if so, scan with --database")
