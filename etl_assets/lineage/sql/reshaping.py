"""What unions, column lists, stars and pivots do to rows that are already traced."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from etl_assets.lineage.model import Role
from etl_assets.lineage.rows import Field, Origin, Rows, doubt, either, merged

Evaluate = Callable[[exp.Expr], Origin]


def renamed(rows: Rows, names: Sequence[str]) -> Rows:
    """As in `t (a, b)`, which renames by position."""
    if not names:
        return rows
    fields = tuple(Field(name.lower(), rows.at(at)) for at, name in enumerate(names))
    return replace(rows, fields=fields + rows.fields[len(names) :], placed=len(names))


def united(left: Rows, right: Rows, by_name: bool = False) -> Rows:
    unpaired = doubt("a union pairs the columns of * by position; a catalogue would tell")

    def partner(at: int, name: str) -> Origin:
        if by_name:
            return right.listed(name) or Origin(rule="NULL")
        return right.at(at) if at < len(left.positioned) else unpaired

    fields = [
        Field(name, either([origin, partner(at, name)]))
        for at, (name, origin) in enumerate(left.fields)
    ]
    if by_name:
        fields += (field for field in right.fields if not left.listed(field.name))
    unlisted = (replace(each, origin=merged([each.origin, unpaired])) for each in left.unlisted)
    return replace(left.consulting(right), fields=tuple(fields), unlisted=tuple(unlisted))


def starred(rows: Rows, star: exp.Expr, evaluate: Evaluate) -> Rows:
    """The columns of `*`, after its EXCEPT, REPLACE and RENAME."""
    dropped = {column.name.lower() for column in star.args.get("except_") or ()}
    values = {each.alias.lower(): evaluate(each) for each in star.args.get("replace") or ()}
    names = {each.this.name.lower(): each.alias.lower() for each in star.args.get("rename") or ()}
    fields = (
        Field(names.get(name, name), values.get(name, origin))
        for name, origin in rows.fields
        if name not in dropped
    )
    return Rows(tuple(fields), rows.unlisted, placed=0 if dropped else rows.placed)


def pivoted(rows: Rows, pivot: exp.Expr, evaluate: Evaluate) -> Rows:
    clauses = [clause for clause in pivot.args.get("fields") or () if isinstance(clause, exp.In)]
    choices = [choice for clause in clauses for choice in clause.expressions]
    if pivot.args.get("unpivot"):
        spent: Sequence[exp.Expr] = choices
        value = merged(map(evaluate, choices))
        made = [Field(each.name.lower(), value) for each in pivot.expressions]
        made += (Field(clause.this.name.lower(), Origin()) for clause in clauses)
    else:
        spent = [*pivot.expressions, *(clause.this for clause in clauses)]
        keys = merged(evaluate(clause.this) for clause in clauses).used_to(Role.FILTER)
        values = [merged([evaluate(each), keys]) for each in pivot.expressions]
        # sqlglot names the new columns choice by choice, and within each by aggregate.
        names = pivot.args.get("columns") or ()
        made = [Field(each.name.lower(), values[at % len(values)]) for at, each in enumerate(names)]
    gone = {column.name.lower() for node in spent for column in node.find_all(exp.Column)}
    kept = (field for field in rows.fields if field.name not in gone)
    return replace(rows, fields=(*kept, *made), placed=0)
