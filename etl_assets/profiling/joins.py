"""How two tables would join: how many rows of each find a match, and how many matches."""

from dataclasses import dataclass

from etl_assets.errors import UsageError
from etl_assets.profiling.keys import declared_key
from etl_assets.profiling.subject import Attribute, Subject
from etl_assets.tables.columns import day_column, is_monthly
from etl_assets.tables.spec import OdsTable, SqlTable
from etl_assets.tables.table_file import suggestion
from etl_assets.warehouse.connection import Connection

UNMATCHED_SHOWN = 5
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class JoinSide:
    table: str
    columns: list[str]
    rows: int
    # Rows with a NULL in one of the columns, which can match nothing.
    null_keys: int
    matched: int
    # The most rows of the other table that one row matches.
    most_matches: int
    # The rows that an inner join makes of these.
    joined_rows: int
    unmatched_keys: list[str]
    # Of the rows whose key is not NULL. None when there are none.
    match_rate: float | None


@dataclass(frozen=True)
class JoinProfile:
    left: JoinSide
    right: JoinSide
    # As in `many:1`. None when nothing matches.
    cardinality: str | None


def profile_join(
    connection: Connection, left: Subject, right: Subject, on: Pairs | None
) -> JoinProfile:
    """The rows of the days asked are matched against all of the other table."""
    pairs = [(_named(left, a), _named(right, b)) for a, b in on or _plain_columns(left, right)]
    own, other = [a for a, _ in pairs], [b for _, b in pairs]
    casts = ["" if a.category == b.category else "::text" for a, b in pairs]
    same = " and ".join(f"a.k{at} = b.k{at}" for at in range(len(pairs)))
    measured = connection.execute(f"""
        select {_measures("a", "b", own)}, {_measures("b", "a", other)}
        from ({_by_key(left, own, casts)}) as a
        full join ({_by_key(right, other, casts)}) as b on {same}
    """).fetchall()[0]
    sides = []
    for subject, key, half in ((left, own, measured[:6]), (right, other, measured[6:])):
        rows, nulls, matched, most, joined, unmatched = half
        rate = matched / (rows - nulls) if rows > nulls else None
        names = [it.name for it in key]
        sides.append(
            JoinSide(subject.table.name, names, rows, nulls, matched, most, joined, unmatched, rate)
        )
    ends = ("many" if side.most_matches > 1 else "1" for side in reversed(sides))
    return JoinProfile(sides[0], sides[1], ":".join(ends) if sides[0].matched else None)


def _by_key(subject: Subject, key: list[Attribute], casts: list[str]) -> str:
    values = [it.sql + cast for it, cast in zip(key, casts, strict=True)]
    return f"""
        select {", ".join(f"{value} as k{at}" for at, value in enumerate(values))},
            count(*) as total, count(*) filter (where {subject.is_asked}) as asked
        from {subject.relation} group by {", ".join(values)}
    """


def _measures(own: str, other: str, key: list[Attribute]) -> str:
    values = [f"{own}.k{at}" for at in range(len(key))]
    has_null = f"num_nulls({', '.join(values)}) > 0"
    texts = ", ".join(f"{value}::text" for value in values)
    shown = ", ".join(it.shown(f"parts ->> {at}") for at, it in enumerate(key))
    return f"""
        coalesce(sum({own}.asked), 0)::bigint,
        coalesce(sum({own}.asked) filter (where {has_null}), 0)::bigint,
        coalesce(sum({own}.asked) filter (where {other}.total > 0), 0)::bigint,
        coalesce(max({other}.total) filter (where {own}.asked > 0), 0),
        coalesce(sum({own}.asked * {other}.total), 0)::bigint,
        array(select concat_ws(', ', {shown}) from unnest((
            array_agg(json_build_array({texts}))
            filter (where {own}.asked > 0 and {other}.total is null and not {has_null})
        )[:{UNMATCHED_SHOWN}]) as parts order by 1)
    """


def _named(subject: Subject, name: str) -> Attribute:
    known = {it.name: it for it in subject.attributes}
    if name not in known:
        hint = suggestion(name, list(known))
        raise UsageError(f"{subject.table.name} has no column {name}.{hint}")
    return known[name]


def _plain_columns(left: Subject, right: Subject) -> Pairs:
    if pairs := _to_key_of(right, left) or [(a, b) for b, a in _to_key_of(left, right)]:
        return pairs
    shared = [it.name for it in left.attributes if it.name in {b.name for b in right.attributes}]
    raise UsageError(
        f"It is not plain how {left.table.name} joins {right.table.name}. Name the columns, as in "
        "--on member_id=id,site_id." + (f" Both have {', '.join(shared)}." if shared else "")
    )


def _to_key_of(keyed: Subject, other: Subject) -> Pairs:
    """The other's columns that hold the whole key of `keyed`, each with the key's own name."""
    table, reader = keyed.table, other.table
    key = declared_key(table)
    names = {it.name: it.name for it in other.attributes}
    if isinstance(table, OdsTable):
        # Every entity has an `id`, and no two mean the same.
        names.pop("id", None)
        if isinstance(reader, SqlTable) and reader.source == table.name:
            names[table.key] = reader.key[-1]
    own_day, other_day = day_column(table), day_column(reader)
    if own_day and other_day and is_monthly(table) == is_monthly(reader):
        names.setdefault(own_day, other_day)
    return [(names[name], name) for name in key] if names.keys() >= set(key) else []
