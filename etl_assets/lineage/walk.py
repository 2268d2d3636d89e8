"""All that a table or column comes from, or feeds, as a tree in which nothing is opened twice."""

from collections import deque
from dataclasses import dataclass, field

from etl_assets.lineage.graph import Graph, Spot, is_value, is_whole, source_of, target_of
from etl_assets.lineage.model import Edge


@dataclass
class Branch:
    spot: Spot
    # Those that join it to its parent.
    edges: list[Edge] = field(default_factory=list)
    children: list["Branch"] = field(default_factory=list)
    # The edges that only filter, join, group or order, where they are not followed.
    conditions: list[Edge] = field(default_factory=list)
    # It is opened in another place, nearer to the root.
    is_repeat: bool = False


def walk(
    graph: Graph, start: Spot, *, upstream: bool, filters: bool = False, depth: int | None = None
) -> Branch:
    root = Branch(start)
    opened, said = {start}, set[Edge]()
    pending = deque([(root, 0)])
    while pending:
        branch, level = pending.popleft()
        children: dict[Spot, Branch] = {}
        for edge in _edges(graph, branch.spot, upstream) if level != depth else ():
            far = source_of(edge) if upstream else target_of(edge)
            if branch.spot.column is None:
                far = Spot(far.dataset)
            elif not (filters or is_value(edge)):
                # What chooses a table's rows is the same for each of its columns.
                if edge not in said:
                    said.add(edge)
                    branch.conditions.append(edge)
                continue
            children.setdefault(far, Branch(far)).edges.append(edge)
        for child in children.values():
            branch.children.append(child)
            if child.spot in opened:
                child.is_repeat = bool(_edges(graph, child.spot, upstream))
            else:
                opened.add(child.spot)
                pending.append((child, level + 1))
    return root


def branches(root: Branch) -> list[Branch]:
    found = [root]
    for branch in found:
        found += branch.children
    return found


def _edges(graph: Graph, spot: Spot, upstream: bool) -> list[Edge]:
    edges = (graph.into if upstream else graph.out_of).get(spot.dataset, [])
    if spot.column is None:
        return edges
    if upstream:
        return [edge for edge in edges if target_of(edge).column in (spot.column, None)]
    return [edge for edge in edges if source_of(edge).column == spot.column or is_whole(edge)]
