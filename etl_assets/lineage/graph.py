"""The one graph that our tables, the scanned files and the manual edges make together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from etl_assets.lineage import model
from etl_assets.lineage.model import Dataset, Edge, Job, Kind, Role, Unresolved
from etl_assets.lineage.own.relations import Relation
from etl_assets.lineage.schedules.timing import Run, Schedule
from etl_assets.tables.spec import Column

KIND_LAYERS = {Kind.ENDPOINT: "api", Kind.FILE: "file", Kind.REPORT: "report"}
LAYER_IN_NAME = re.compile(r"(?:^|_)(ods|dwd|dws|ads)(?:_|$)")


class Spot(NamedTuple):
    """A column, or with none the whole table."""

    dataset: Dataset
    column: str | None = None


@dataclass
class Node:
    dataset: Dataset
    layer: str
    # None unless it is the warehouse's own.
    relation: Relation | None = None
    columns: dict[str, Column] = field(default_factory=dict)


@dataclass
class JobCard:
    """A job, with when it runs."""

    id: str
    name: str
    kind: str
    file: str = ""
    calls: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    last_run: Run | None = None

    @property
    def planned(self) -> str:
        return "; ".join(map(str, self.schedules))


class Graph:
    def __init__(self, relations: Iterable[Relation]) -> None:
        self.nodes = {
            each.dataset: Node(each.dataset, each.layer, each, {c.name: c for c in each.columns})
            for each in relations
        }
        self.jobs: dict[str, JobCard] = {}
        self.edges: list[Edge] = []
        self.into: dict[Dataset, list[Edge]] = defaultdict(list)
        self.out_of: dict[Dataset, list[Edge]] = defaultdict(list)
        self.writers: dict[Dataset, dict[str, None]] = defaultdict(dict)
        self.constants: dict[Spot, list[model.Constant]] = defaultdict(list)
        # What belongs to no job, such as a line of a crontab.
        self.unresolved: list[Unresolved] = []
        self._namesakes: dict[str, set[Dataset]] = defaultdict(set)
        for dataset in self.nodes:
            self._namesakes[str(dataset)].add(dataset)

    def add_job(self, job: Job, file: str) -> None:
        self.jobs[job.id] = JobCard(
            job.id, job.name, job.kind, file, job.calls, job.parameters, job.unresolved
        )
        for dataset in job.reads:
            self.note(dataset)
        for dataset in job.writes:
            self.note(dataset)
            self.writers[dataset][job.id] = None
        for constant in job.constants:
            self.note(constant.target, constant.column)
            self.constants[Spot(constant.target, constant.column.name)].append(constant)
        # An edge between whole tables says nothing new beside the edges between their columns.
        detailed = {(edge.source, edge.target) for edge in job.edges if not is_whole(edge)}
        for edge in job.edges:
            if not is_whole(edge) or (edge.source, edge.target) not in detailed:
                self.add_edge(edge)

    def add_edge(self, edge: Edge) -> None:
        self.note(edge.source, edge.source_column)
        self.note(edge.target, edge.target_column)
        self.edges.append(edge)
        self.into[edge.target].append(edge)
        self.out_of[edge.source].append(edge)
        self.writers[edge.target][edge.job] = None

    def note(self, dataset: Dataset, column: model.Column | None = None) -> None:
        if (node := self.nodes.get(dataset)) is None:
            node = self.nodes[dataset] = Node(dataset, _layer(dataset))
            self._namesakes[str(dataset)].add(dataset)
        if column and not (column.name in node.columns and node.columns[column.name].type):
            node.columns[column.name] = Column(column.name, column.type or "", "")

    def label(self, dataset: Dataset, column: str | None = None) -> str:
        """As short as it can be while naming nothing else. Commands take it as a name."""
        name = str(dataset)
        if len(self._namesakes[name]) > 1:
            name = full_name(dataset)
        return f"{name}.{column}" if column else name

    def type_of(self, dataset: Dataset, column: model.Column | None) -> str:
        return self.nodes[dataset].columns[column.name].type if column else ""

    def all_unresolved(self) -> list[str]:
        of_jobs = (f"{j.name}: {item}" for j in self.jobs.values() for item in j.unresolved)
        return [*of_jobs, *map(str, self.unresolved)]


def source_of(edge: Edge) -> Spot:
    return Spot(edge.source, edge.source_column.name if edge.source_column else None)


def target_of(edge: Edge) -> Spot:
    return Spot(edge.target, edge.target_column.name if edge.target_column else None)


def is_whole(edge: Edge) -> bool:
    return edge.source_column is None and edge.target_column is None


def is_value(edge: Edge) -> bool:
    return edge.role is Role.VALUE


def full_name(dataset: Dataset) -> str:
    return f"{dataset}@{dataset.database}" if dataset.database else str(dataset)


def _layer(dataset: Dataset) -> str:
    if dataset.kind in KIND_LAYERS:
        return KIND_LAYERS[dataset.kind]
    named = LAYER_IN_NAME.search(dataset.schema) or LAYER_IN_NAME.match(dataset.name)
    return named[1] if named else "other"
