"""Which relation a name in a query refers to."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from etl_assets.lineage.rows import Field, Origin, Rows, doubt, merged


@dataclass
class Scope:
    """One query level. `rows` is what its `*` stands for, and `aliases` its outputs so far."""

    outer: "Scope | None" = None
    query: exp.Expr | None = None
    ctes: dict[str, Rows] = field(default_factory=dict)
    relations: list[tuple[str, Rows]] = field(default_factory=list)
    rows: Rows = field(default_factory=Rows)
    aliases: dict[str, Origin] = field(default_factory=dict)
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    # The rows of the tables that a statement changes, by the `id` of their nodes.
    given: dict[int, Rows] = field(default_factory=dict)

    def cte(self, name: str) -> Rows | None:
        return self.ctes.get(name) or (self.outer.cte(name) if self.outer else None)

    def relation(self, alias: str, schema: str = "") -> Rows | None:
        found = [rows for name, rows in self.relations if name == alias]
        in_schema = [rows for rows in found if any(read.schema == schema for read in rows.reads)]
        if found:
            return (in_schema or found)[0]
        return self.outer.relation(alias, schema) if self.outer else None

    def add(self, alias: str, rows: Rows) -> None:
        self.relations.append((alias, rows))
        self.rows = self.rows.beside(rows)

    def unify(self, shared: list[Field]) -> None:
        """The columns of `USING` appear once, and first."""
        names = {each.name for each in shared}
        others = (each for each in self.rows.fields if each.name not in names)
        self.rows = replace(self.rows, fields=(*shared, *others), placed=len(shared))

    def column(self, node: exp.Column) -> Origin:
        *qualifiers, name = (part.name.lower() for part in node.parts)
        if not qualifiers:
            return self.unqualified(name)
        if rows := self.relation(qualifiers[-1], node.db.lower()):
            return merged(each.origin for each in rows.fields) if node.is_star else rows.find(name)
        # A member of a structure, in a column of a relation or in a bare column.
        if rows := self.relation(qualifiers[0]):
            return rows.find(qualifiers[1])
        return self.rows.listed(qualifiers[0]) or doubt(f"{qualifiers[-1]} is not in the query")

    def unqualified(self, name: str) -> Origin:
        if found := self.rows.listed(name):
            return found
        if self.rows.unlisted:
            return (self._qualified_elsewhere(name) or self.rows).find(name)
        if name in self.aliases:
            return self.aliases[name]
        if whole := next((rows for alias, rows in self.relations if alias == name), None):
            return merged(each.origin for each in whole.fields)
        return self.outer.unqualified(name) if self.outer else self.rows.find(name)

    def _qualified_elsewhere(self, name: str) -> Rows | None:
        """If the query also says `a.x`, its bare `x` is that one, or the database would refuse."""
        if len(self.rows.unlisted) < 2:
            return None
        found = [rows for alias, rows in self.relations if alias and (alias, name) in self._written]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _written(self) -> set[tuple[str, str]]:
        """The qualifier and name of each column at this level."""
        if self.query is None:
            return set()
        return {
            (column.table.lower(), column.name.lower())
            for column in self.query.find_all(exp.Column)
            if column.parent_select is self.query or not column.parent_select
        }
