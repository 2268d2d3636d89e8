"""What each column holds, exactly, from two scans of the rows."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from etl_assets.profiling.subject import Attribute, Subject
from etl_assets.warehouse.connection import Connection

TOP_VALUES = 5
SPACES = r"E' \t\r\n\u3000'"


@dataclass(frozen=True)
class Frequency:
    value: str
    count: int


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    is_hidden: bool
    nulls: int
    # The next three are for text only.
    empties: int | None
    shortest: int | None
    longest: int | None
    # Values are text, so that no amount or id passes through a float.
    min: str | None
    max: str | None
    distinct: int
    # The commonest of the values that occur more than once.
    top: list[Frequency]


def profile_columns(connection: Connection, subject: Subject) -> tuple[int, list[ColumnProfile]]:
    """Returns the number of rows too."""
    measures = [_measures(attribute) for attribute in subject.attributes]
    selected = ", ".join(["count(*)", *(measure for own in measures for measure in own)])
    values = iter(connection.execute(f"select {selected} from {subject.rows}").fetchall()[0])
    rows = next(values)
    frequencies = _frequencies(connection, subject) if rows and measures else {}
    profiles = []
    for at, (attribute, own) in enumerate(zip(subject.attributes, measures, strict=True)):
        distinct, top = frequencies.get(at, (0, None))
        row: list[Any] = [attribute.name, attribute.type, attribute.is_hidden]
        row += [*islice(values, len(own)), distinct, [Frequency(*it) for it in top or ()]]
        profiles.append(ColumnProfile(*row))
    return rows, profiles


def _measures(attribute: Attribute) -> list[str]:
    value = attribute.sql
    text, ends = ["null"] * 3, ["null"] * 2
    if attribute.category == "S":
        blank = f"count(*) filter (where btrim({value}, {SPACES}) in ('', '[]', '{{}}'))"
        text = [blank, f"min(length({value}))", f"max(length({value}))"]
    if not attribute.is_hidden:
        functions = ("bool_and", "bool_or") if attribute.category == "B" else ("min", "max")
        ends = [attribute.shown(f"{function}({value})") for function in functions]
    return [f"count(*) - count({value})", *text, *ends]


def _frequencies(connection: Connection, subject: Subject) -> dict[int, tuple[int, Any]]:
    """By column: the number of distinct values, and the top values with their counts."""
    numbered = list(enumerate(subject.attributes))
    values = ", ".join(f"{it.sql} as c{at}" for at, it in numbered)
    # Each grouping set leaves all other columns NULL, so the one that is not tells which it is.
    column = " ".join(f"when c{at} is not null then {at}" for at, _ in numbered)
    text = ", ".join(f"c{at}::text" for at, _ in numbered)
    shown = " ".join(f"when {at} then {it.shown('value')}" for at, it in numbered)
    rows = connection.execute(f"""
        with counted as (
            select case {column} end as at, count(*) as times,
                case when count(*) > 1 then coalesce({text}) end as value
            from (select {values} from {subject.rows}) as live
            group by grouping sets ({", ".join(f"c{at}" for at, _ in numbered)})
        ), ranked as (
            select *, row_number() over (partition by at order by times desc, value collate "C")
                as place
            from counted where value is not null
        ), top as (
            select at, json_agg(json_build_array(case at {shown} end, times) order by place) as top
            from ranked where place <= {TOP_VALUES} group by at
        )
        select at, distinct_values, top
        from (select at, count(*) as distinct_values from counted group by at) as total
        left join top using (at)
    """)
    return {at: (distinct, top) for at, distinct, top in rows}
