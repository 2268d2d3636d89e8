"""Which columns give a query's values, and which only decide its rows."""

import pytest
import sqlglot

from etl_assets.lineage.model import Column
from etl_assets.lineage.rows import dataset_rows
from etl_assets.lineage.sql.tracer import Tracer

TABLES = {"a": "k x y", "b": "k z", "rate_on": "price"}


def traced(sql, tables=TABLES):
    def rows_of(dataset):
        names = tables.get(dataset.name)
        return dataset_rows(dataset, names and [Column(name) for name in names.split()])

    return Tracer(rows_of).query(sqlglot.parse_one(sql, "postgres"))


def spelled(source):
    return f"{source.dataset.name}.{source.column.name if source.column else '*'}"


def uses(origin):
    return {f"{use.role} {spelled(use.source)}" for use in origin.uses}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select x + z as v from a join b using (k)", {"v": "a.x b.z"}),
        ("select * from b join a using (k)", {"k": "b.k", "z": "b.z", "x": "a.x", "y": "a.y"}),
        ("select k from a full join b using (k)", {"k": "a.k b.k"}),
        ("select k from a right join b using (k)", {"k": "b.k"}),
        ("select b.* from a natural join b", {"k": "b.k", "z": "b.z"}),
        ("with a (p) as (select y from a) select p from a", {"p": "a.y"}),
        ("select x from a union select z from b union select 1", {"x": "a.x b.z"}),
        ("select x from a except select z from b", {"x": "a.x"}),
        ("select (select max(z) from b where b.k = a.k) as v from a", {"v": "b.z"}),
        ("select v from a, lateral (select x * y as v) l", {"v": "a.x a.y"}),
        (
            "select n, v from a, lateral (values ('x', x), ('y', y)) l (n, v)",
            {"n": "", "v": "a.x a.y"},
        ),
        ("select p, q from a, unnest(x, y) as u (p, q)", {"p": "a.x", "q": "a.y"}),
        ("select d from a, generate_series(x, y) as d", {"d": "a.x a.y"}),
        ("select e.value from a, jsonb_each(x) as e", {"value": "a.x"}),
        ("select price from a, lateral s.rate_on(k) as r", {"price": "rate_on.price"}),
        ("select count(*) as n, 1 as one from a", {"n": "a.*", "one": ""}),
        ("select rank() over (partition by k order by x) as r from a", {"r": "a.x"}),
        ("select case when k = 1 then x end as v from a", {"v": "a.k a.x"}),
        (
            "with recursive r (p, q, s) as (select x, y, k from a union all "
            "select q, s, z from r, b) select p from r",
            {"p": "a.k a.x a.y b.z"},
        ),
    ],
)
def test_value_sources(sql, expected):
    fields = traced(sql).fields
    assert [(name, " ".join(sorted(map(spelled, o.sources)))) for name, o in fields] == list(
        expected.items()
    )
    assert not any(origin.doubts for _, origin in fields)


def test_columns_that_only_shape_rows_are_told_apart():
    rows = traced(
        "with c as (select k, x, y from a where y > 0) "
        "select z, sum(x) as total from c join b on b.k = c.k group by 1 order by total"
    )
    assert uses(rows.shaping) == {"filter a.y", "join a.k", "join b.k", "group b.z", "order a.x"}
    assert {use.rule for use in rows.shaping.uses if use.role == "filter"} == {"y > 0"}


def test_a_window_or_a_filter_concerns_its_own_column_alone():
    rows = traced(
        "select sum(x) over w as s, max(x) filter (where y > 0) as m, x from a "
        "window w as (partition by k order by y)"
    )
    assert [uses(origin) for _, origin in rows.fields] == [
        {"group a.k", "order a.y"},
        {"filter a.y"},
        set(),
    ]


def test_rules_and_constants_survive_being_passed_on():
    rows = traced("with c as (select x * 2 as v, 'cash' as w from a) select v::int, w from c")
    assert [(o.rule, o.is_constant) for _, o in rows.fields] == [("x * 2", False), ("'cash'", True)]


def test_without_a_catalogue_a_bare_column_of_a_join_is_not_guessed():
    unknown, deduced = (o for _, o in traced("select x, y from a, b where b.y > 0", {}).fields)
    assert (unknown.sources, unknown.is_constant) == (set(), False)
    assert list(map(spelled, deduced.sources)) == ["b.y"]


def test_a_union_has_the_rule_of_each_branch():
    sql = "select sum(x) from a union select x from a union select 0 union select 0"
    [(_, origin)] = traced(sql, {}).fields
    assert origin.rule == "SUM(x); or as is; or 0"
