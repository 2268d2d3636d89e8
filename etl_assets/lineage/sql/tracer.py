"""Traces every output column of a query to the columns that it reads, in one pass."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from etl_assets.lineage.model import Dataset, Kind, Role
from etl_assets.lineage.rows import (
    UNNAMED,
    Field,
    Origin,
    Rows,
    Unlisted,
    dataset_rows,
    merged,
    unknown_rows,
)
from etl_assets.lineage.sql.names import dataset_of
from etl_assets.lineage.sql.reshaping import pivoted, renamed, starred, united
from etl_assets.lineage.sql.scope import Scope

# Table functions that only reshape their arguments, and that sqlglot has no class for.
RESHAPING = re.compile(r"jsonb?_|regexp_|string_(split|to_)|generate_|xml|stack$|nodes$|unnest$")
REMOTE = frozenset({"dblink", "openquery", "openrowset", "opendatasource"})
# What sqlglot takes for columns, in the dialects that have them.
PSEUDOCOLUMNS = frozenset(
    {"rownum", "rowid", "sysdate", "systimestamp", "nextval", "currval", "default"}
)
CLAUSE_ROLES = {
    "where": Role.FILTER,
    "prewhere": Role.FILTER,
    "connect": Role.JOIN,
    "group": Role.GROUP,
    "having": Role.FILTER,
    "qualify": Role.FILTER,
    "distinct": Role.GROUP,
    "order": Role.ORDER,
}


def postgres_text(node: exp.Expr) -> str:
    return node.sql("postgres", comments=False)


@dataclass(frozen=True)
class Tracer:
    """`rows_of` gives the columns of a table or table function, usually through `dataset_rows`.

    `text_of` words a rule, and `bound` gives what a name stands for if it is a variable.
    """

    rows_of: Callable[[Dataset], Rows] = dataset_rows
    text_of: Callable[[exp.Expr], str] = postgres_text
    bound: Callable[[exp.Expr], Origin | None] = lambda _: None

    def query(self, node: exp.Expr, outer: Scope | None = None) -> Rows:
        if isinstance(node, exp.Select):
            return self._select(node, self.tables(node, outer))
        scope = self.open(node, outer)
        match node:
            case exp.DML():
                return unknown_rows("the rows of RETURNING are not traced")
            case exp.SetOperation():
                return self._set_operation(node, scope)
            case exp.Values():
                return self._values(node, scope)
            case exp.Subquery() | exp.Paren():
                return self.query(node.this, scope)
        self.add_relation(node, scope)
        return scope.rows

    def open(self, node: exp.Expr, outer: Scope | None = None) -> Scope:
        """A scope for a query or a statement, which knows its CTEs."""
        scope = Scope(outer, node)
        if clause := node.args.get("with_"):
            for cte in clause.expressions:
                self._define(cte, scope)
        return scope

    def tables(self, node: exp.Select, outer: Scope | None) -> Scope:
        scope = self.open(node, outer)
        if source := node.args.get("from_"):
            self.add_relation(source.this, scope)
        self.add_joins(node, scope)
        return scope

    def add_relation(self, node: exp.Expr, scope: Scope) -> None:
        """Adds an item of FROM, with whatever is joined to it inside brackets."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not node.alias:
            self.add_relation(node.this, scope)
        else:
            rows = renamed(self._relation(node, scope), node.alias_column_names)
            alias = node.alias or (
                dataset_of(node).name if isinstance(node, exp.Table) and node.this else ""
            )
            for pivot in node.args.get("pivots") or ():
                within = Scope(scope)
                within.add(alias.lower(), rows)
                rows = pivoted(rows, pivot, partial(self.value, scope=within))
                alias = pivot.alias or alias
            scope.add(alias.lower(), rows)
        self.add_joins(node, scope)

    def add_joins(self, node: exp.Expr, scope: Scope) -> None:
        for lateral in node.args.get("laterals") or ():
            self.add_relation(lateral, scope)
        for join in node.args.get("joins") or ():
            left = scope.rows
            self.add_relation(join.this, scope)
            if condition := join.args.get("on"):
                self.shape(scope, condition, Role.JOIN)
            _join_by_name(join, left, scope)

    def shape(self, scope: Scope, condition: exp.Expr, role: Role) -> None:
        scope.rows = scope.rows.shaped_by(self._used(condition, role, scope))

    def computed(self, node: exp.Expr, scope: Scope) -> Origin:
        """A value with its rule. A column that is only passed on keeps the rule that made it."""
        origin = self.value(node, scope)
        bare = node
        while isinstance(bare, exp.Alias | exp.Cast | exp.Paren):
            bare = bare.this
        if isinstance(bare, exp.Column) and (origin.rule or not origin.is_constant):
            return origin
        return origin.by(self.text_of(bare))

    def value(self, root: exp.Expr, scope: Scope) -> Origin:
        parts = []
        pending = [root]
        while pending:
            node = pending.pop()
            if (origin := self._operand(node, scope)) is None:
                pending.extend(node.iter_expressions())
            else:
                parts.append(origin)
        return merged(parts)

    def _operand(self, node: exp.Expr, scope: Scope) -> Origin | None:
        """None for an operator or a function, whose value comes from all its arguments."""
        match node:
            case exp.Column() if node.name.lower() in PSEUDOCOLUMNS:
                return Origin()
            case exp.Column() if node.name.lower() == "level" and _is_hierarchical(node):
                return Origin()
            case exp.Column():
                return self.bound(node) or scope.column(node)
            case exp.Placeholder() | exp.Parameter():
                return self.bound(node) or Origin()
            case exp.Exists():
                rows = self.query(node.this, scope)
                return merged([rows.counted(), rows.shaping])
            case exp.Query() | exp.Values():
                rows = self.query(node, scope)
                values = (field.origin for field in rows.fields or [Field("", rows.at(0))])
                return merged([*values, rows.shaping, rows.counted().used_to(Role.FILTER)])
            case exp.Window():
                return self._window(node, scope)
            case exp.Filter():
                condition = self._used(node.expression, Role.FILTER, scope)
                return merged([self.value(node.this, scope), condition])
            case exp.WithinGroup() if node.this.find(exp.Column):
                order = self._used(node.expression, Role.ORDER, scope)
                return merged([self.value(node.this, scope), order])
            case exp.Order() if node.this:
                keys = (self._used(key, Role.ORDER, scope) for key in node.expressions)
                return merged([self.value(node.this, scope), *keys])
            case exp.Count() | exp.Sum() if not node.find(exp.Column):
                return scope.rows.counted()
        return None

    def _used(self, node: exp.Expr, role: Role, scope: Scope) -> Origin:
        worded = node.this if isinstance(node, exp.Where | exp.Having | exp.Qualify) else node
        return self.value(node, scope).used_to(role, self.text_of(worded))

    def _window(self, node: exp.Window, scope: Scope) -> Origin:
        frames: list[exp.Expr] = [node]
        while (base := scope.windows.get(frames[-1].alias.lower())) and base not in frames:
            frames.append(base)
        keys = [key for frame in frames for key in frame.args.get("partition_by") or ()]
        orders = [order for frame in frames if (order := frame.args.get("order"))]
        value = self.value(node.this, scope)
        if value.is_constant:
            # A rank has no argument: it is computed from what it is ordered by.
            value = merged(self.value(order, scope) for order in orders)
        return merged(
            [
                scope.rows.counted() if value.is_constant else value,
                *(self._used(key, Role.GROUP, scope) for key in keys),
                *(self._used(order, Role.ORDER, scope) for order in orders),
            ]
        )

    def _define(self, cte: exp.CTE, scope: Scope) -> None:
        name, body = cte.alias.lower(), cte.this

        def traced(node: exp.Expr) -> Rows:
            return renamed(self.query(node, scope), cte.alias_column_names)

        if not _is_recursive(body, name):
            scope.ctes[name] = traced(body)
            return
        # Each round carries sources one column further, until nothing new arrives.
        rows = traced(body.this)
        for _ in range(len(rows.fields) + 2):
            if rows == scope.ctes.get(name):
                break
            scope.ctes[name] = rows
            rows = traced(body)
        scope.ctes[name] = rows

    def _select(self, node: exp.Select, scope: Scope) -> Rows:
        scope.windows = {each.name.lower(): each for each in node.args.get("windows") or ()}
        result = Rows()
        for at, item in enumerate(node.expressions):
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                owner = scope.relation(item.text("table").lower()) if item.this else None
                star = item.this or item
                part = starred(owner or scope.rows, star, partial(self.computed, scope=scope))
            elif isinstance(item, exp.Dot) and item.is_star:
                part = Rows(unlisted=(Unlisted(origin=self.computed(item.this, scope)),))
            else:
                name, origin = _output_name(item, at), self.computed(item, scope)
                scope.aliases[name] = origin
                part = Rows((Field(name, origin),))
            result = result.beside(part)
        clauses = (
            self._clause(clause, role, scope, result)
            for key, role in CLAUSE_ROLES.items()
            if (clause := node.args.get(key))
        )
        return result.consulting(scope.rows).shaped_by(*clauses)

    def _clause(self, clause: exp.Expr, role: Role, scope: Scope, result: Rows) -> Origin:
        if isinstance(clause, exp.Where | exp.PreWhere | exp.Connect):
            return self._used(clause, role, scope)
        # The later clauses can name an output by its alias or its position.
        outputs = replace(result, unlisted=())
        if isinstance(clause, exp.Order) or scope.rows.unlisted:
            scope = replace(scope, rows=outputs.beside(scope.rows))
        keys = [key.this if isinstance(key, exp.Ordered) else key for key in clause.expressions]
        numbered = (result.at(int(key.name) - 1) for key in keys if key.is_int)
        return merged([self._used(clause, role, scope), merged(numbered).used_to(role)])

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Rows:
        # Unions nest to the left, and scripts hold hundreds in a row.
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation):
            chain.append(chain[-1].this)
        rows = self.query(chain[-1].this, scope)
        for operation in reversed(chain):
            right = self.query(operation.expression, scope)
            if isinstance(operation, exp.Except):
                removed = merged(field.origin for field in right.fields)
                rows = rows.consulting(right).shaped_by(removed.used_to(Role.FILTER, "EXCEPT"))
            else:
                rows = united(rows, right, bool(operation.args.get("by_name")))
        return rows

    def _values(self, node: exp.Values, scope: Scope) -> Rows:
        lines = (row.expressions or [row] for row in node.expressions)
        columns = (
            self.computed(cells[0], scope)
            if len(cells) == 1
            else self._all(cells, scope).by("VALUES")
            for cells in zip(*lines, strict=False)
        )
        return Rows(tuple(Field(f"column{at}", origin) for at, origin in enumerate(columns, 1)))

    def _all(self, nodes: Iterable[exp.Expr], scope: Scope) -> Origin:
        return merged(self.value(node, scope) for node in nodes)

    def _relation(self, node: exp.Expr, scope: Scope) -> Rows:
        match node:
            case exp.Table() if id(node) in scope.given:
                return scope.given[id(node)]
            case exp.Lateral(this=exp.Query() | exp.Values()):
                return self.query(node.this, scope)
            case exp.Query() | exp.Values():
                # Unless it is lateral, it cannot see the relations before it.
                return self.query(node, Scope(scope.outer, ctes=scope.ctes))
            case exp.Table(this=exp.Identifier() | exp.Parameter() | exp.Dot()):
                dataset = dataset_of(node)
                if dataset == Dataset("dual"):
                    return Rows()
                return (not dataset.schema and scope.cte(dataset.name)) or self.rows_of(dataset)
            case exp.Unnest():
                return self._unnest(node, scope)
        return self._table_function(node, scope)

    def _unnest(self, node: exp.Unnest, scope: Scope) -> Rows:
        arrays = [self.computed(array, scope) for array in node.expressions]
        names = node.alias_column_names or [node.alias or "unnest"]
        if len(names) != len(arrays):
            arrays = [merged(arrays)] * len(names)
        fields = [Field(name.lower(), array) for name, array in zip(names, arrays, strict=True)]
        if offset := node.args.get("offset"):
            name = offset.name.lower() if isinstance(offset, exp.Expr) else "ordinality"
            fields.append(Field(name, merged(arrays)))
        return Rows(tuple(fields))

    def _table_function(self, node: exp.Expr, scope: Scope) -> Rows:
        call, schema = node.this, node.text("db")
        if isinstance(call, exp.Unnest):
            return self._unnest(call, scope)
        calls = [call] if call else node.args.get("rows_from") or []
        if isinstance(call, exp.Anonymous) and call.name.lower() in REMOTE:
            return unknown_rows(f"the query inside {call.name.lower()} is not traced")
        if isinstance(call, exp.Anonymous) and call.name.lower() == "table" and call.expressions:
            calls = [call := call.expressions[0]]
        if isinstance(call, exp.Dot):
            call, schema = call.expression, call.this.name
        if isinstance(call, exp.Table | exp.Query):
            return unknown_rows(f"{node.key} is not traced").consulting(self.query(call, scope))
        arguments = self._all(calls, scope)
        if isinstance(call, exp.Anonymous) and not RESHAPING.match(call.name.lower()):
            routine = Dataset(call.name.lower(), schema.lower(), kind=Kind.ROUTINE)
            return self.rows_of(routine).shaped_by(arguments.used_to(Role.JOIN, self.text_of(call)))
        origin = arguments.by(", ".join(map(self.text_of, calls)))
        if names := node.alias_column_names:
            return Rows(tuple(Field(name.lower(), origin) for name in names))
        if isinstance(call, exp.GenerateSeries):
            return Rows((Field(node.alias.lower() or "generate_series", origin),))
        named = (Field(node.alias.lower(), origin),) if node.alias else ()
        return Rows(named, (Unlisted(origin=origin),))


def _is_hierarchical(column: exp.Column) -> bool:
    return bool(column.parent_select and column.parent_select.args.get("connect"))


def _is_recursive(body: exp.Expr, name: str) -> bool:
    """SQL Server and Oracle have no RECURSIVE keyword to go by."""

    def names_itself(branch: exp.Expr) -> bool:
        return any(each.name.lower() == name and not each.db for each in branch.find_all(exp.Table))

    if not isinstance(body, exp.SetOperation):
        return False
    return names_itself(body.expression) and not names_itself(body.this)


def _join_by_name(join: exp.Expr, left: Rows, scope: Scope) -> None:
    right = scope.relations[-1][1]
    names = [column.name.lower() for column in join.args.get("using") or ()]
    if join.text("method").upper() == "NATURAL":
        names = [field.name for field in left.fields if right.listed(field.name)]
    if not names:
        return
    rule = f"USING ({', '.join(names)})"
    shared = []
    for name in names:
        sides = [left.find(name), right.find(name)]
        scope.rows = scope.rows.shaped_by(merged(sides).used_to(Role.JOIN, rule))
        kept = {"FULL": sides, "RIGHT": sides[1:]}.get(join.text("side").upper(), sides[:1])
        shared.append(Field(name, merged(kept)))
    scope.unify(shared)


def _output_name(item: exp.Expr, position: int) -> str:
    if isinstance(item, exp.Alias | exp.Column | exp.Cast) and item.output_name:
        return item.output_name.lower()
    return f"{UNNAMED}{position + 1}"
