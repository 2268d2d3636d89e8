"""A scanned file in plain names, as `etl lineage scan --json` prints it."""

from collections.abc import Iterable
from dataclasses import dataclass

from etl_assets.lineage.model import Dataset, Job, Kind, Role


@dataclass(frozen=True)
class FileSummary:
    """`reads`, `writes` and `columns` hold tables. Reports, files and services are `other`."""

    path: str
    reads: list[str]
    writes: list[str]
    columns: list[tuple[str, str]]
    unresolved: list[str]
    calls: list[str]
    other_reads: list[str]
    other_writes: list[str]
    other_columns: list[tuple[str, str]]


def summarise(job: Job, path: str) -> FileSummary:
    def names(datasets: Iterable[Dataset], are_tables: bool) -> list[str]:
        return sorted({str(each) for each in datasets if (each.kind is Kind.TABLE) == are_tables})

    def pairs(are_tables: bool) -> list[tuple[str, str]]:
        found = {
            (f"{edge.source}.{edge.source_column.name}", f"{edge.target}.{edge.target_column.name}")
            for edge in job.edges
            if edge.source_column and edge.target_column and edge.role is Role.VALUE
            if (edge.source.kind is edge.target.kind is Kind.TABLE) == are_tables
        }
        return sorted(found)

    return FileSummary(
        path,
        names(job.reads, True),
        names(job.writes, True),
        pairs(True),
        list(map(str, job.unresolved)),
        list(job.calls),
        names(job.reads, False),
        names(job.writes, False),
        pairs(False),
    )
