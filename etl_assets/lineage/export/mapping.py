"""The source-to-target document: what fills each table and column, how, and when."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from etl_assets.lineage.export.strategy import never_null, update_strategy
from etl_assets.lineage.graph import Graph, Node, Spot, is_value, source_of, target_of
from etl_assets.lineage.model import Dataset, Edge
from etl_assets.lineage.own.jobs import job_id
from etl_assets.tables.spec import BILLS, DerivedTable

SPECIAL = re.compile(r"[\\`*\[\]<|&~$]|(?<!\w)_|_(?!\w)")


def mapping_document(graph: Graph, only: Collection[Dataset] = ()) -> str:
    """It holds no clock time, so it changes only when a table, a file or a schedule does."""
    pages = Environment(
        loader=PackageLoader("etl_assets.lineage"),
        undefined=StrictUndefined,
        finalize=_escaped,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    order = _job_order(graph)
    nodes = [
        node
        for dataset, node in graph.nodes.items()
        if (dataset in only if only else dataset in graph.writers)
    ]
    tables = [_section(graph, node, order) for node in nodes]
    return pages.get_template("mapping.md").render(tables=tables)


def _section(graph: Graph, node: Node, order: dict[str, list[str]]) -> dict[str, Any]:
    dataset, relation = node.dataset, node.relation
    into: dict[str | None, list[Edge]] = defaultdict(list)
    for edge in graph.into.get(dataset, ()):
        into[target_of(edge).column].append(edge)
    required = never_null(relation) if relation else set()
    table = relation.table if relation else None

    def field(name: str) -> dict[str, Any]:
        values = [edge for edge in into[name] if is_value(edge)]
        constants = (
            f"constant: {each.rule}" for each in graph.constants.get(Spot(dataset, name), ())
        )
        return {
            "column": node.columns[name],
            "nullable": ("no" if name in required else "yes") if relation else "unknown",
            "sources": _sources(graph, values),
            "rules": list(dict.fromkeys([*(edge.rule or "as is" for edge in values), *constants])),
        }

    conditions: dict[tuple[str, str, str], dict[Edge, None]] = defaultdict(dict)
    for column, edges in into.items():
        for edge in edges:
            if column is None or not is_value(edge):
                role = "feeds" if is_value(edge) else edge.role
                conditions[role, edge.rule, column or "all rows"][edge] = None
    is_main = table is not None and table.name == dataset.name
    return {
        "name": graph.label(dataset),
        "layer": node.layer,
        "about": relation.about if relation else "",
        "strategy": list(update_strategy(relation)) if relation else [],
        "inputs": sorted({graph.label(edge.source) for edge in graph.into.get(dataset, ())}),
        "jobs": [(graph.jobs[job], order[job]) for job in graph.writers.get(dataset, ())],
        "fields": [field(name) for name in node.columns],
        "conditions": [(*key, _sources(graph, conditions[key])) for key in sorted(conditions)],
        "checks": table.checks if is_main and isinstance(table, DerivedTable) else (),
    }


def _sources(graph: Graph, edges: Iterable[Edge]) -> list[str]:
    def named(edge: Edge) -> str:
        rows = "" if edge.source_column else "the rows of "
        return rows + graph.label(*source_of(edge)) + " (manual)" * edge.manual

    return sorted(set(map(named, edges)))


def _job_order(graph: Graph) -> dict[str, list[str]]:
    order: dict[str, list[str]] = defaultdict(list)
    stages: dict[str, int] = {}
    for job in graph.jobs.values():
        for number, called in enumerate(job.calls, 1):
            order[called].append(f"step {number} of {len(job.calls)} in {job.name}")
    # Our own tables are listed after those that they read.
    relations = (node.relation for node in graph.nodes.values() if node.relation)
    for name, table in {each.table.name: each.table for each in relations if each.table}.items():
        parents = table.parents if isinstance(table, DerivedTable) else [BILLS] * table.is_tickets
        stages[name] = 1 + max((stages.get(parent, 1) for parent in parents), default=0)
        after = ", ".join(sorted(graph.jobs[job_id(parent)].name for parent in parents))
        order[job_id(name)].append(f"stage {stages[name]}" + f", after {after}" * bool(after))
    return order


def _escaped(value: object) -> str:
    """A list becomes lines within one cell."""
    if isinstance(value, list):
        return "<br>".join(map(_escaped, value))
    return SPECIAL.sub(r"\\\g<0>", " ".join(str(value).split()))
