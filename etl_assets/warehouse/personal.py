"""Which columns may name a person. `etl_admin.mask` hides long numbers, but leaves names."""

import re
from collections.abc import Iterator

from sqlglot import exp

from etl_assets.tables.catalog import Catalog
from etl_assets.tables.columns import columns_of
from etl_assets.tables.privacy import FREE_TEXT
from etl_assets.tables.select import syntax_tree
from etl_assets.tables.spec import DerivedTable, OdsTable, PythonTable, Table
from etl_assets.warehouse.table_rows import queries_of

NEVER_PERSONAL = re.compile("bool|date|time|numeric|(small|big)?int|double|real")


def personal_columns(catalog: Catalog, table: Table) -> set[str]:
    """Those named like any personal field, and those whose values may come from such a column."""
    known = FREE_TEXT | {
        it.name for ods in catalog.of(OdsTable).values() for it in ods.fields if it.personal
    }
    found: dict[str, set[str]] = {}
    upstream = _with_ancestors(catalog, table)
    for each in catalog:
        columns = columns_of(each)
        found[each.name] = {it.name for it in columns if it.name in known or "json" in it.type}
        if isinstance(each, DerivedTable) and each.name in upstream:
            texts = {it.name for it in columns if not NEVER_PERSONAL.match(it.type)}
            found[each.name] |= texts & _inherited(each, found)
    return found[table.name]


def _with_ancestors(catalog: Catalog, table: Table) -> set[str]:
    names = {table.name}
    for each in reversed(catalog.of(DerivedTable).values()):
        if each.name in names:
            names.update(each.inputs)
    return names


def _inherited(table: DerivedTable, personal: dict[str, set[str]]) -> set[str]:
    """Follows names through the SQL whatever their scope, so it errs on the side of hiding."""
    trees = [syntax_tree(query) for query in queries_of(table)]
    names = {"mask", *(name for parent in table.inputs for name in personal.get(parent, ()))}
    # A whole row, as in `to_json(member)`, is known by its table's alias.
    sources = (node for tree in trees for node in tree.find_all(exp.Table))
    names |= {node.alias_or_name.lower() for node in sources if personal.get(node.name.lower())}

    def is_personal(node: exp.Expr) -> bool:
        return any(it.name.lower() in names for it in node.find_all(exp.Column, exp.Anonymous))

    if isinstance(table, PythonTable):
        has_star = any(tree.is_star for tree in trees)
        is_read = any(map(is_personal, trees)) or (has_star and len(names) > 1)
        return {column.name for column in table.columns} if is_read else set()
    namings = list(_namings(trees[0]))
    while new := {name for name, value in namings if name not in names and is_personal(value)}:
        names |= new
    return names


def _namings(tree: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    """Each name that the SQL gives, with an expression that its values may come from."""
    for node in tree.walk():
        if isinstance(node, exp.Alias):
            yield node.alias.lower(), node.this
        elif isinstance(node, exp.SetOperation):
            for first, later in zip(node.selects, node.right.selects, strict=False):
                yield first.alias_or_name.lower(), later
        elif isinstance(node, exp.TableAlias) and node.parent:
            for name in (node, *node.columns):
                yield name.name.lower(), node.parent
