"""Graphs to test with: our own tables, and jobs as a scan would give them."""

import random
from datetime import datetime
from functools import cache
from itertools import pairwise

from etl_assets.days import SHANGHAI
from etl_assets.lineage.graph import Graph
from etl_assets.lineage.joining import joined
from etl_assets.lineage.model import Column, Dataset, Edge, Job, JobKind, Kind, Role
from etl_assets.lineage.own.jobs import own_jobs
from etl_assets.lineage.own.relations import Relations
from etl_assets_tests.rig import CATALOG

# A Monday.
NOW = datetime(2026, 3, 2, 12, 0, tzinfo=SHANGHAI)
RELATIONS = Relations(CATALOG)


@cache
def shipped_jobs():
    return tuple(own_jobs(RELATIONS))


def warehouse_graph(*scanned):
    graph = Graph(RELATIONS.all)
    for job in (*shipped_jobs(), *joined(scanned, RELATIONS)):
        graph.add_job(job, job.id)
    return graph


def graph_of(*scanned):
    graph = Graph([])
    for job in scanned:
        graph.add_job(job, job.id)
    return graph


def dataset(text):
    name, _, database = text.partition("@")
    if name.endswith(".cpt"):
        folder, _, file = name.rpartition("/")
        return Dataset(file, database=folder, kind=Kind.REPORT)
    schema, _, name = name.rpartition(".")
    return Dataset(name, schema, database)


def scanned(path, *flows, calls=()):
    """Each flow is (source table, source column, target table, target column[, role[, rule]])."""
    edges = tuple(
        Edge(dataset(a), dataset(b), path, x and Column(x), y and Column(y), *rest)
        for a, x, b, y, *rest in flows
    )
    kind = {"kjb": JobKind.KETTLE_JOB, "cpt": JobKind.REPORT, "sql": JobKind.SQL_SCRIPT}
    name, _, suffix = path.rpartition("/")[2].rpartition(".")
    return Job(
        path,
        name,
        kind.get(suffix, JobKind.KETTLE_TRANSFORMATION),
        reads=tuple(sorted({edge.source for edge in edges})),
        writes=tuple(sorted({edge.target for edge in edges})),
        edges=edges,
        calls=tuple(calls),
    )


def large_graph(per_layer=400, columns=8):
    """Five layers. Each table reads three of the layer before, and all join one calendar."""
    chance = random.Random(7)
    layers = ("src", "ods", "dwd", "dws", "ads")
    jobs = []
    for before, layer in pairwise(layers):
        for number in range(per_layer):
            target = f"{layer}.t{number}"
            parents = [number, *chance.sample(range(per_layer), 2)]
            flows = [
                (f"{before}.t{parents[at % 3]}", f"c{at}", target, f"c{at}")
                for at in range(columns)
            ]
            flows.append(("src.calendar", "day", target, None, Role.JOIN))
            jobs.append(scanned(f"/etl/{layer}_{number}.ktr", *flows))
    return graph_of(*jobs)
