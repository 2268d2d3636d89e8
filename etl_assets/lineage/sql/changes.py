"""What an INSERT, UPDATE, DELETE or MERGE puts into which table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from etl_assets.lineage.model import Dataset, Role
from etl_assets.lineage.rows import Field, Rows, doubt
from etl_assets.lineage.sql.names import dataset_of
from etl_assets.lineage.sql.scope import Scope
from etl_assets.lineage.sql.tracer import Tracer

Change = tuple[Dataset, Rows]


@dataclass(frozen=True)
class Changes:
    """`target_rows` gives the columns of a table that is changed, without counting it as read."""

    tracer: Tracer
    target_rows: Callable[[Dataset], Rows]

    def of(self, node: exp.Expr, outer: Scope | None = None) -> Iterator[Change]:
        scope = self.tracer.open(node, outer)
        match node:
            case exp.Insert():
                yield self._insert(node, scope)
            case exp.MultitableInserts():
                yield from self._inserts(node, scope)
            case exp.Update():
                yield from self._update(node, scope)
            case exp.Delete():
                yield from self._delete(node, scope)
            case exp.Merge():
                yield from self._merge(node, scope)

    def into_columns(self, target: Dataset, names: Sequence[str], rows: Rows) -> Rows:
        """Pairs values with columns by position: those named, or else all that the table has."""
        names = names or [field.name for field in self.target_rows(target).fields]
        if not names and not rows.reads:
            return replace(rows, fields=(), unlisted=())
        if not names:
            reason = doubt("no column list says where the values go; a catalogue would tell")
            return replace(rows, fields=(), unlisted=()).shaped_by(reason)
        paired = names if rows.unlisted else names[: len(rows.fields)]
        fields = tuple(Field(name.lower(), rows.at(at)) for at, name in enumerate(paired))
        return replace(rows, fields=fields, unlisted=())

    def _insert(self, node: exp.Expr, scope: Scope) -> Change:
        table, names = table_and_columns(node.this)
        target = dataset_of(table)
        source = node.expression or node.args.get("source")
        rows = self.tracer.query(source, scope) if source else scope.rows
        partition = table.args.get("partition") or node.args.get("partition")
        parts = partition.expressions if isinstance(partition, exp.Partition) else []
        fixed = tuple(self._assigned((part for part in parts if isinstance(part, exp.EQ)), scope))
        if not node.args.get("by_name") and not node.args.get("default"):
            listed = names or [field.name for field in self.target_rows(target).fields]
            dynamic = [part.name.lower() for part in parts if part.name not in ("", *listed)]
            free = [name for name in listed if name.lower() not in dict(fixed)]
            rows = self.into_columns(target, [*free, *dynamic] if free else [], rows)
        fields = rows.fields + fixed
        if conflict := node.args.get("conflict"):
            fields += tuple(self._on_conflict(conflict, table, rows, scope))
        return target, replace(rows, fields=fields)

    def _on_conflict(
        self, conflict: exp.Expr, table: exp.Table, new: Rows, outer: Scope
    ) -> Iterator[Field]:
        scope = Scope(outer, relations=[("excluded", new)])
        scope.add(table.alias_or_name.lower(), self.target_rows(dataset_of(table)))
        # MySQL also sees the tables of the query, and writes `values(x)` for `excluded.x`.
        if isinstance(query := conflict.parent and conflict.parent.expression, exp.Select):
            scope.outer = self.tracer.tables(query, outer)
        for call in list(conflict.find_all(exp.Anonymous)):
            if call.name.lower() == "values":
                call.replace(exp.column(call.expressions[0].name, "excluded"))
        return self._assigned(conflict.expressions, scope)

    def _inserts(self, node: exp.Expr, outer: Scope) -> Iterator[Change]:
        """Hive's `from t insert ...` and Oracle's `insert all`."""
        source = node.args["source"]
        for branch in node.expressions:
            insert = branch.this if isinstance(branch, exp.ConditionalInsert) else branch
            scope = Scope(outer)
            if isinstance(insert.expression, exp.Select) and not insert.expression.args.get(
                "from_"
            ):
                insert.expression.set("from_", exp.From(this=source.copy()))
            else:
                self.tracer.add_relation(source, scope)
            if branch is not insert and branch.expression:
                self.tracer.shape(scope, branch.expression, Role.FILTER)
            target, rows = self._insert(insert, scope)
            yield target, rows.consulting(scope.rows)

    def _update(self, node: exp.Expr, scope: Scope) -> Iterator[Change]:
        source = node.args.get("from_")
        sources = [source.this] if source else []
        owners = {each.this.text("table").lower() for each in node.expressions if each.this} - {""}
        tables = self._open_targets(node, [node.this], sources, scope, owners)
        default = next(iter(tables))
        for alias, target in tables.items():
            own = (
                each
                for each in node.expressions
                if each.this
                if (each.this.text("table").lower() if owners <= {*tables} else "") == alias
                or (alias == default and each.this.text("table").lower() not in tables)
            )
            if fields := tuple(self._assigned(own, scope)):
                yield target, Rows(fields).consulting(scope.rows)

    def _delete(self, node: exp.Expr, scope: Scope) -> Iterator[Change]:
        named = node.args.get("tables") or [node.this]
        sources = [*([node.this] if node.args.get("tables") and node.this else [])]
        sources += node.args.get("using") or ()
        for target in self._open_targets(node, named, sources, scope).values():
            yield target, Rows().consulting(scope.rows)

    def _merge(self, node: exp.Expr, scope: Scope) -> Iterator[Change]:
        (target,) = self._open_targets(node, [node.this], [node.args["using"]], scope).values()
        if condition := node.args.get("on"):
            self.tracer.shape(scope, condition, Role.JOIN)
        alias, source = scope.relations[-1]
        unmatched = Scope(scope)
        unmatched.add(alias, source)
        fields: list[Field] = []
        for when in node.args["whens"].expressions:
            action = when.args["then"]
            for holder, key in ((when, "condition"), (action, "where")):
                if condition := holder.args.get(key):
                    self.tracer.shape(scope, condition, Role.FILTER)
            if not isinstance(action, exp.Insert | exp.Update):
                continue
            if isinstance(action, exp.Insert) and action.expression:
                values = self.tracer.query(exp.Values(expressions=[action.expression]), unmatched)
                names = [each.name for each in action.this.expressions] if action.this else []
                inserted = self.into_columns(target, names, values)
                scope.rows = scope.rows.consulting(inserted)
                fields += inserted.fields
            elif isinstance(action, exp.Update) and not action.find(exp.Star, bfs=True):
                fields += self._assigned(action.expressions, scope)
            elif assigned := list(self._assigned(action.expressions, scope)):
                fields += assigned
            else:
                yield target, source
        yield target, Rows(tuple(fields)).consulting(scope.rows)

    def _open_targets(
        self,
        node: exp.Expr,
        named: Sequence[exp.Table],
        sources: Sequence[exp.Expr],
        scope: Scope,
        also: Iterable[str] = (),
    ) -> dict[str, Dataset]:
        """Brings a statement's tables into scope, and returns those that change, by alias."""
        listed = [table for source in sources for table in _joined_tables(source)]
        tables = []
        for table in named:
            # SQL Server and MySQL name the target first, and list it again among the sources.
            again = (
                each
                for each in listed
                if not table.alias and table.name.lower() in (each.alias.lower(), each.name.lower())
                if each.db == table.db or not table.db
                if not each.alias
                or table.name.lower() == each.alias.lower()
                or _is_tsql(node, each)
            )
            tables.append(next(again, table))
        roots = [
            *(table for table in tables if not any(table is each for each in listed)),
            *sources,
        ]
        everything = [table for root in roots for table in _joined_tables(root)]
        owners = [each for each in everything if each.alias_or_name.lower() in also]
        changed = {each.alias_or_name.lower(): each for each in owners or tables}
        for table in changed.values():
            if not isinstance(table, exp.Table) or (not table.db and scope.cte(table.name.lower())):
                raise NotImplementedError
            scope.given[id(table)] = self.target_rows(dataset_of(table))
        for root in roots:
            self.tracer.add_relation(root, scope)
        if condition := node.args.get("where"):
            self.tracer.shape(scope, condition, Role.FILTER)
        return {alias: dataset_of(table) for alias, table in changed.items()}

    def _assigned(self, assignments: Iterable[exp.Expr], scope: Scope) -> Iterator[Field]:
        for each in assignments:
            if not isinstance(each, exp.EQ):
                continue
            if not isinstance(each.this, exp.Tuple | exp.Paren):
                yield Field(each.this.name.lower(), self.tracer.computed(each.expression, scope))
                continue
            value = each.expression
            source = value if isinstance(value, exp.Query) else exp.Values(expressions=[value])
            rows = self.tracer.query(source, scope)
            scope.rows = scope.rows.consulting(rows)
            for at, column in enumerate(each.this.expressions or [each.this.this]):
                yield Field(column.name.lower(), rows.at(at))


def table_and_columns(node: exp.Expr) -> tuple[exp.Table, list[str]]:
    if isinstance(node, exp.Schema):
        named = (
            each for each in node.expressions if isinstance(each, exp.Identifier | exp.ColumnDef)
        )
        return node.this, [each.name for each in named]
    if isinstance(node, exp.Table):
        return node, node.alias_column_names
    raise NotImplementedError


def _joined_tables(node: exp.Expr) -> Iterator[exp.Table]:
    if isinstance(node, exp.Table):
        yield node
    for join in node.args.get("joins") or ():
        yield from _joined_tables(join.this)


def _is_tsql(statement: exp.Expr, source: exp.Table) -> bool:
    """Whether `update t ... from t a` means one table. In PostgreSQL it is a join with itself."""
    qualifiers = {column.table.lower() for column in statement.find_all(exp.Column)}
    return source.name.lower() not in qualifiers
