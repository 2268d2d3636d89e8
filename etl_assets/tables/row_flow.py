"""Finds where a SELECT filters or joins an input's rows, and writes queries that count them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlglot import exp

from etl_assets.tables.select import POSTGRES, syntax_tree
from etl_assets.tables.spec import LOADED_DAYS, PARAMETERS, SCHEMAS, Query

# What may lie between a SELECT and the top of its query, if it is to run on its own.
ENCLOSING = (exp.Select, exp.SetOperation, exp.CTE, exp.With, exp.Subquery, exp.From, exp.Join)


class Step(NamedTuple):
    line: int
    source: str
    # Returns the rows before the joins, those that found a match, those after, and those filtered.
    sql: str


def counted_steps(query: Query) -> Iterator[Step]:
    tree = syntax_tree(query)
    ctes = {cte.alias.lower(): cte for cte in tree.ctes}
    # Unless the SELECT itself reads all of history, no count may.
    reads_everything = not _has_days(tree)
    for select in tree.find_all(exp.Select):
        path = _path_to_input(select, ctes)
        filters = [part for part in _conditions(select) if not _has_days(part)]
        joins: list[exp.Join] = select.args.get("joins") or []
        if not path or not (filters or joins) or not _stands_alone(select):
            continue
        # The conditions of a comma join are in WHERE, and without them it is a cross product.
        if any(not (j.kind or j.side or j.args.get("on") or j.args.get("using")) for j in joins):
            continue
        if reads_everything or any(_has_days(part) for s in path for part in _conditions(s)):
            name = _first_source(select).find(exp.Identifier)
            line = query.first_line + (name.meta.get("line", 1) if name else 1) - 1
            sql = _with_clause(select, ctes) + _counts(select, joins, filters)
            yield Step(line, _first_source(path[-1]).name.lower(), sql)


def _counts(select: exp.Select, joins: list[exp.Join], filters: list[exp.Expr]) -> str:
    source = _first_source(select)
    alias = source.alias_or_name
    days = [part for part in _conditions(select) if _has_days(part)]
    own = [part for part in days if {c.table for c in part.find_all(exp.Column)} <= {"", alias}]
    rows = f"{_sql(source)} where {_all(own)}"
    kept = f"count(*) filter (where {_all(filters)})"
    if not joins:
        return f"select count(*), count(*), count(*), {kept} from {rows}"
    return (
        f"select (select count(*) from {rows}), count(distinct flow_row), count(*), {kept} "
        f"from (select *, row_number() over () as flow_row from {rows}) as {alias} "
        f"{' '.join(map(_sql, joins))} where {_all([part for part in days if part not in own])}"
    )


def _path_to_input(select: exp.Select, ctes: Mapping[str, exp.CTE]) -> list[exp.Select]:
    """From `select` down its FROMs to a table. Empty if the rows were grouped on the way."""
    path = [select]
    while path[-1].args.get("from_"):
        source = _first_source(path[-1])
        if isinstance(source, exp.Table) and source.db.lower() in SCHEMAS:
            # The calendar and the rules in force are there to be multiplied.
            return [] if source.name.lower() in ("", LOADED_DAYS) else path
        inner = ctes.get(source.name.lower(), source).this
        if not isinstance(inner, exp.Select) or inner.args.get("group") or inner in path:
            break
        path.append(inner)
    return []


def _with_clause(select: exp.Select, ctes: Mapping[str, exp.CTE]) -> str:
    needed: set[str] = set()
    pending = [select.args["from_"], *(select.args.get("joins") or ()), *_conditions(select)]
    while pending:
        named = {table.name.lower() for table in pending.pop().find_all(exp.Table) if not table.db}
        pending += [ctes[name] for name in (named & ctes.keys()) - needed]
        needed |= named
    listed = ", ".join(_sql(cte) for name, cte in ctes.items() if name in needed)
    return f"with recursive {listed} " if listed else ""


def _stands_alone(node: exp.Expr) -> bool:
    parent = node.parent
    is_value = node.arg_key in ("expressions", "on") and not isinstance(parent, exp.With)
    return not parent or (isinstance(parent, ENCLOSING) and not is_value and _stands_alone(parent))


def _first_source(select: exp.Select) -> exp.Expr:
    source: exp.Expr = select.args["from_"].this
    return source


def _conditions(select: exp.Select) -> list[exp.Expr]:
    where = select.args.get("where")
    if not where:
        return []
    return list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]


def _has_days(node: exp.Expr) -> bool:
    return any(parameter.name != "day_start_hour" for parameter in node.find_all(exp.Placeholder))


def _all(conditions: list[exp.Expr]) -> str:
    return " and ".join(f"({_sql(part)})" for part in conditions) or "true"


def _sql(node: exp.Expr) -> str:
    def numbered(part: exp.Expr) -> exp.Expr:
        is_parameter = isinstance(part, exp.Placeholder)
        return exp.var(f"${PARAMETERS.index(part.name) + 1}") if is_parameter else part

    return node.transform(numbered).sql(POSTGRES, copy=False, comments=False)
