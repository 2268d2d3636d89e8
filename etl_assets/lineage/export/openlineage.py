"""The graph as OpenLineage job events, which state lineage without claiming a run."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import msgspec

from etl_assets.lineage.graph import Graph, JobCard, is_value, target_of
from etl_assets.lineage.model import Dataset, Edge, Kind, Role
from etl_assets.warehouse.definition import PROGRAM_VERSION

SPEC = "https://openlineage.io/spec"
NAMESPACE = "feiqiu-warehouse"
PRODUCER = f"pkg:generic/{NAMESPACE}@{PROGRAM_VERSION}"
FACET_VERSIONS = {
    "ColumnLineageDatasetFacet": "1-2-0",
    "SchemaDatasetFacet": "1-2-0",
    "DocumentationJobFacet": "1-1-0",
    "JobTypeJobFacet": "2-0-4",
}
SUBTYPES = {Role.FILTER: "FILTER", Role.JOIN: "JOIN", Role.GROUP: "GROUP_BY", Role.ORDER: "SORT"}
Json = dict[str, Any]


def openlineage_json(graph: Graph, now: datetime) -> bytes:
    edges: dict[str, list[Edge]] = defaultdict(list)
    for edge in graph.edges:
        edges[edge.job].append(edge)
    written: dict[str, list[Dataset]] = defaultdict(list)
    for dataset, jobs in graph.writers.items():
        for job in jobs:
            written[job].append(dataset)
    events = [
        {
            "eventTime": now,
            "producer": PRODUCER,
            "schemaURL": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/JobEvent",
            "job": _job(job),
            "inputs": [_dataset(graph, each) for each in sorted({e.source for e in edges[job.id]})],
            "outputs": [
                _dataset(graph, each, [edge for edge in edges[job.id] if edge.target == each])
                for each in written[job.id]
            ],
        }
        for job in graph.jobs.values()
    ]
    # One event on each line, so that a large file can still be read and compared.
    return b"[\n" + b",\n".join(map(msgspec.json.encode, events)) + b"\n]\n"


def _job(job: JobCard) -> Json:
    about = (
        f"{job.name}. Schedule: {job.planned or 'unknown'}. Last run: {job.last_run or 'unknown'}."
    )
    job_type = job.kind.upper().replace(" ", "_")
    facets = {
        "jobType": _facet(
            "JobTypeJobFacet",
            processingType="BATCH",
            integration=NAMESPACE.upper(),
            jobType=job_type,
        ),
        "documentation": _facet("DocumentationJobFacet", description=about),
    }
    return {"namespace": NAMESPACE, "name": job.id, "facets": facets}


def _dataset(graph: Graph, dataset: Dataset, into: list[Edge] | None = None) -> Json:
    fields = [
        {
            key: text
            for key, text in (("name", c.name), ("type", c.type), ("description", c.about))
            if text
        }
        for c in graph.nodes[dataset].columns.values()
    ]
    facets = {"schema": _facet("SchemaDatasetFacet", fields=fields)}
    if into:
        facets["columnLineage"] = _column_lineage(into)
    return {**_identity(dataset), "facets": facets}


def _column_lineage(edges: list[Edge]) -> Json:
    # By target column, where None is the whole table, and then by source column.
    uses: dict[str | None, dict[tuple[Dataset, str], list[Json]]] = defaultdict(dict)
    for edge in edges:
        if edge.source_column:
            sources = uses[target_of(edge).column]
            sources.setdefault((edge.source, edge.source_column.name), []).append(_use(edge))
    inputs = {
        target: [
            {**_identity(dataset), "field": column, "transformations": transformations}
            for (dataset, column), transformations in sources.items()
        ]
        for target, sources in uses.items()
    }
    whole = inputs.pop(None, [])
    fields = {target: {"inputFields": sources} for target, sources in inputs.items()}
    return _facet("ColumnLineageDatasetFacet", fields=fields, dataset=whole)


def _use(edge: Edge) -> Json:
    description = f"manual: {edge.rule}".removesuffix(": ") if edge.manual else edge.rule
    if is_value(edge):
        subtype = "TRANSFORMATION" if description else "IDENTITY"
        return {"type": "DIRECT", "subtype": subtype, "description": description}
    return {"type": "INDIRECT", "subtype": SUBTYPES[edge.role], "description": description}


def _identity(dataset: Dataset) -> Json:
    namespace = dataset.database or ("unknown" if dataset.kind is Kind.TABLE else str(dataset.kind))
    return {"namespace": namespace, "name": str(dataset)}


def _facet(name: str, **content: Any) -> Json:
    url = f"{SPEC}/facets/{FACET_VERSIONS[name]}/{name}.json#/$defs/{name}"
    return {"_producer": PRODUCER, "_schemaURL": url, **content}
