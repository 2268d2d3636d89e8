"""How `upstream`, `downstream` and `schedules` show what they find."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from rich.text import Text

from etl_assets.lineage.graph import Graph, JobCard, is_value, source_of, target_of
from etl_assets.lineage.model import Edge, JobKind
from etl_assets.lineage.schedules.timing import next_runs, shown
from etl_assets.lineage.walk import Branch, branches

RULE_WIDTH = 90
ROLE_VERBS = {"filter": "filters", "join": "joins", "group": "groups", "order": "orders"}


def tree_lines(graph: Graph, root: Branch, upstream: bool) -> Iterator[Text]:
    """Drawn line by line, since a chain may be deeper than a terminal is wide."""
    pending: list[tuple[Branch, str, str]] = [(root, "", "")]
    while pending:
        branch, lead, indent = pending.pop()
        yield Text.assemble((lead, "dim"), _heading(graph, branch))
        guide = indent + ("│ " if branch.children else "  ")
        for note in _notes(graph, branch, upstream):
            yield Text(guide + note, "dim")
        for at, child in enumerate(reversed(branch.children)):
            pending.append(
                (child, indent + ("├── " if at else "└── "), indent + ("│   " if at else "    "))
            )


def jobs_in(graph: Graph, root: Branch, upstream: bool) -> list[JobCard]:
    ids: dict[str, None] = {}
    for branch in branches(root):
        ids |= dict.fromkeys(edge.job for edge in branch.edges)
        if upstream:
            ids |= dict.fromkeys(each.job for each in graph.constants.get(branch.spot, ()))
    return [graph.jobs[job] for job in ids]


def job_lines(jobs: Iterable[JobCard], now: datetime, times: int) -> Iterator[Text]:
    """Jobs with the same schedules are listed together."""
    groups: dict[str, list[JobCard]] = defaultdict(list)
    for job in jobs:
        groups[job.planned].append(job)
    for planned, group in sorted(groups.items(), key=lambda item: not item[0]):
        yield Text(f"\nSchedule: {planned or 'none known'}", "bold")
        if coming := next_runs(group[0].schedules, now)[:times]:
            yield Text(f"Next: {', '.join(map(shown, coming))}")
        width = max(Text(job.name).cell_len for job in group)
        for job in group:
            name = Text(job.name, "cyan")
            name.align("left", width)
            has_failed = job.last_run and job.last_run.outcome == "failed"
            ran = f"last ran {job.last_run}" if job.last_run else "no run on record"
            where = f"  {job.kind} {job.file}".rstrip() if job.kind != JobKind.ASSET else ""
            yield Text.assemble(
                "  ", name, "  ", (ran, "red" if has_failed else ""), (where, "dim")
            )


def tree_json(graph: Graph, root: Branch) -> list[dict[str, object]]:
    edges = (edge for branch in branches(root) for edge in (*branch.edges, *branch.conditions))
    return [
        {
            "source": graph.label(*source_of(edge)),
            "target": graph.label(*target_of(edge)),
            "role": edge.role,
            "rule": edge.rule,
            "job": edge.job,
            "manual": edge.manual,
        }
        for edge in dict.fromkeys(edges)
    ]


def job_json(job: JobCard, now: datetime) -> dict[str, object]:
    return {
        "id": job.id,
        "name": job.name,
        "kind": job.kind,
        "file": job.file,
        "schedules": [str(schedule) for schedule in job.schedules],
        "next_runs": next_runs(job.schedules, now),
        "last_run": job.last_run,
        "unresolved": [str(item) for item in job.unresolved],
    }


def _heading(graph: Graph, branch: Branch) -> Text:
    dataset, column = branch.spot
    text = Text(graph.label(dataset), "" if column else "bold")
    if column:
        text.append(f".{column}", "bold")
    if branch.edges and not any(map(is_value, branch.edges)):
        text.append(f"  only {_verbs(branch.edges)}", "yellow")
    # Our own jobs are named after their tables, which the tree shows already.
    cards = (graph.jobs[edge.job] for edge in branch.edges)
    if jobs := dict.fromkeys(job.name for job in cards if job.kind != JobKind.ASSET):
        text.append(f"  [{', '.join(jobs)}]", "cyan")
    if any(edge.manual for edge in branch.edges):
        text.append("  (manual)", "magenta")
    if branch.is_repeat:
        text.append("  (opened elsewhere)", "dim")
    return text


def _notes(graph: Graph, branch: Branch, upstream: bool) -> Iterator[str]:
    if branch.spot.column and not branch.is_repeat:
        making = [e for child in branch.children for e in child.edges] if upstream else branch.edges
        rules = [edge.rule for edge in making if is_value(edge)]
        if upstream:
            rules += [f"constant: {each.rule}" for each in graph.constants.get(branch.spot, ())]
        for rule in dict.fromkeys(filter(None, rules)):
            line = " ".join(rule.split())
            yield f"= {line[:RULE_WIDTH]}{' ...' * (len(line) > RULE_WIDTH)}"
    by_table: dict[str, list[Edge]] = defaultdict(list)
    for edge in branch.conditions:
        by_table[graph.label(edge.source if upstream else edge.target)].append(edge)
    for table, edges in by_table.items():
        mark = " (manual)" * any(edge.manual for edge in edges)
        if upstream:
            columns = sorted({source_of(edge).column or "its rows" for edge in edges})
            yield f"rows chosen by {table}: {', '.join(columns)}{mark}"
        else:
            columns = sorted({target_of(edge).column or "all rows" for edge in edges})
            yield f"{_verbs(edges)} {table}: {', '.join(columns)}{mark}"


def _verbs(edges: Iterable[Edge]) -> str:
    return ", ".join(sorted({ROLE_VERBS[edge.role] for edge in edges}))
