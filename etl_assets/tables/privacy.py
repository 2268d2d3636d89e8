"""Refuses a SELECT that would copy personal data out of ODS in clear."""

from collections.abc import Mapping

from sqlglot import exp

from etl_assets.tables.select import Select
from etl_assets.tables.spec import SITE_PROFILES, OdsTable, Table

# Text that no spec describes, and which may therefore hold anything.
FREE_TEXT = frozenset({"payload", "note"})


def require_masking(
    select: Select, inputs: list[tuple[str, exp.Table]], sources: Mapping[str, Table]
) -> None:
    for name, node in inputs:
        source = sources.get(name)
        if name != SITE_PROFILES and (source is None or source.layer != "ods"):
            continue
        fields = source.fields if isinstance(source, OdsTable) else ()
        personal = FREE_TEXT | {field.name for field in fields if field.personal}
        alias = node.alias_or_name.lower()
        scope = node.find_ancestor(exp.Select) or select.tree
        for star in scope.find_all(exp.Star):
            owner = star.parent
            if owner is scope or (isinstance(owner, exp.Column) and owner.table.lower() == alias):
                raise select.error(node, f"name the columns of {name}: * includes personal data.")
        for column in scope.find_all(exp.Column):
            is_whole_row = not column.table and column.name.lower() == alias
            is_personal = column.name.lower() in personal and column.table.lower() in ("", alias)
            if (is_whole_row or is_personal) and not _is_masked(column):
                raise select.error(
                    column,
                    f"{column.name} of {name} may hold personal data. Wrap it in etl_admin.mask().",
                )


def _is_masked(node: exp.Expr) -> bool:
    call = node.find_ancestor(exp.Anonymous)
    return call is not None and (call.name.lower() == "mask" or _is_masked(call))
