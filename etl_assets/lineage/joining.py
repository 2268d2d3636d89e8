"""Recognises the warehouse's own tables among those that scanned files name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from etl_assets.lineage.model import Column, Dataset, Edge, Job, Kind, Unresolved
from etl_assets.lineage.own.relations import WAREHOUSE, Relation, Relations


def joined(jobs: Sequence[Job], relations: Relations) -> Iterator[Job]:
    ours = _recognised(jobs, relations)

    def own(dataset: Dataset) -> Dataset:
        return ours[dataset].dataset if dataset in ours else dataset

    for job in jobs:
        if ours.keys().isdisjoint((*job.reads, *job.writes, *(e.source for e in job.edges))):
            yield job
            continue
        missing = {
            Unresolved("", f"{own(edge.source)} has no column {edge.source_column.name}")
            for edge in job.edges
            if edge.source in ours and edge.source_column
            if not _has(ours[edge.source], edge.source_column)
        }
        edges: list[Edge] = [
            replace(e, source=own(e.source), target=own(e.target)) for e in job.edges
        ]
        yield replace(
            job,
            reads=tuple(map(own, job.reads)),
            writes=tuple(map(own, job.writes)),
            edges=tuple(dict.fromkeys(edges)),
            constants=tuple(replace(each, target=own(each.target)) for each in job.constants),
            unresolved=(*job.unresolved, *sorted(missing)),
        )


def _recognised(jobs: Sequence[Job], relations: Relations) -> dict[Dataset, Relation]:
    written = {dataset for job in jobs for dataset in job.writes}
    read: dict[Dataset, set[Column]] = defaultdict(set)
    for edge in (edge for job in jobs for edge in job.edges):
        read[edge.source].update([edge.source_column] if edge.source_column else [])

    def is_ours(dataset: Dataset, relation: Relation) -> bool:
        if dataset.database == WAREHOUSE or (dataset.schema and not dataset.database):
            return True
        # Only we write our tables, so a namesake that another tool writes is a copy.
        if dataset in written:
            return False
        return bool(dataset.schema) or all(_has(relation, column) for column in read[dataset])

    return {
        dataset: relation
        for dataset in {*written, *read, *(dataset for job in jobs for dataset in job.reads)}
        if dataset.kind in (Kind.TABLE, Kind.ROUTINE)
        if (relation := relations.find(dataset)) and is_ours(dataset, relation)
    }


def _has(relation: Relation, column: Column) -> bool:
    return any(column.name == own.name for own in relation.columns)
