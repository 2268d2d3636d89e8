"""One HTML file that draws the graph, with its libraries inside it."""

from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader

from etl_assets.lineage.graph import Graph, Node, Spot
from etl_assets.lineage.model import Column, Dataset, Kind
from etl_assets.lineage.schedules.timing import next_runs, shown

NO_COLUMN = -1


def page_html(graph: Graph, now: datetime) -> bytes:
    loader = PackageLoader("etl_assets.lineage")
    pages = Environment(loader=loader, autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    html = pages.get_template("page.html").render(
        data=_data(graph, now),
        made=shown(now),
        source=lambda name: loader.get_source(pages, name)[0],
    )
    return html.encode()


def _data(graph: Graph, now: datetime) -> dict[str, Any]:
    """Edges refer to tables, columns, jobs and rules by position, which keeps the file small."""
    tables = {dataset: at for at, dataset in enumerate(graph.nodes)}
    columns = {d: {name: at for at, name in enumerate(n.columns)} for d, n in graph.nodes.items()}
    jobs = {job: at for at, job in enumerate(graph.jobs)}
    rules = {rule: at for at, rule in enumerate(dict.fromkeys(e.rule for e in graph.edges))}

    def end(dataset: Dataset, column: Column | None) -> tuple[int, int]:
        return tables[dataset], columns[dataset][column.name] if column else NO_COLUMN

    return {
        "tables": [
            _table(graph, node) | {"jobs": [jobs[job] for job in graph.writers.get(dataset, ())]}
            for dataset, node in graph.nodes.items()
        ],
        "edges": [
            (
                *end(edge.source, edge.source_column),
                *end(edge.target, edge.target_column),
                *(jobs[edge.job], edge.role, rules[edge.rule], int(edge.manual)),
            )
            for edge in graph.edges
        ],
        "rules": list(rules),
        "jobs": [
            {
                "name": job.name,
                "kind": job.kind,
                "file": job.file,
                "schedules": [str(schedule) for schedule in job.schedules],
                "next": [shown(time) for time in next_runs(job.schedules, now)],
                "last": str(job.last_run or ""),
                "unresolved": [str(item) for item in job.unresolved],
            }
            for job in graph.jobs.values()
        ],
        "unresolved": graph.all_unresolved(),
    }


def _table(graph: Graph, node: Node) -> dict[str, Any]:
    dataset = node.dataset
    return {
        "name": graph.label(dataset),
        "title": dataset.name if node.relation else str(dataset),
        "layer": node.layer,
        "place": _place(node),
        "about": node.relation.about if node.relation else "",
        "columns": [
            (
                c.name,
                c.type,
                c.about,
                [k.rule for k in graph.constants.get(Spot(dataset, c.name), ())],
            )
            for c in node.columns.values()
        ],
    }


def _place(node: Node) -> str:
    """Where the overview lists a table. Empty for the box of its layer."""
    dataset, relation = node.dataset, node.relation
    if relation:
        is_view = relation.table and relation.table.name != dataset.name
        return f"{node.layer.upper()} _ex views" if is_view else ""
    if dataset.kind is not Kind.TABLE:
        return ""
    return " / ".join(filter(None, (dataset.database, dataset.schema))) or "Other tables"
