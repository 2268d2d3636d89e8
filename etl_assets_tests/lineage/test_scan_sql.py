"""SQL scripts, in the dialects and with the habits of those who write them."""

import pytest

from etl_assets.lineage.model import Column, Dataset
from etl_assets.lineage.scan_databases import Catalogue, Databases
from etl_assets_tests.lineage.scanning import links, summaries

TSQL_PROCEDURE = """
create procedure dbo.fill @day date as begin
  set nocount on
  declare @top int
  declare @kept table (a int, b int)
  select @top = max(id) from z
  if object_id('tempdb..#t') is not null drop table #t
  select a, case when b > 0 then b else c end as b into #t from s with (nolock) where d = @day
  insert @kept select * from #t
  insert into [dw].[o] ([p], q, m) select a, b, @top from @kept
end
go
"""
ORACLE_PROCEDURE = """
create or replace procedure fill(p_day in date) is
  v_top number;
begin
  select max(x) into v_top from m;
  insert into o (a, d, n) select a, p_day, nvl(v_top, 0) from s;
  for r in (select k, v from u) loop update o set b = r.v where k = r.k; end loop;
end;
/
"""
MYSQL_PROCEDURE = """
delimiter $$
create procedure `fill`() begin
  # it's a comment; with a semicolon
  replace into `o` (a) select a from s;
  update o join u on o.k = u.k set o.x = u.y, u.w = o.v;
end$$
delimiter ;
"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("create table d.o as select a + b as v from d.s", "d.s.a>d.o.v d.s.b>d.o.v"),
        (
            "create view v (x) as select a from s; create view w as select * from v",
            "s.a>v.x v.x>w.x",
        ),
        ("create table o (p int, q int); insert into o select b, a from s", "s.b>o.p s.a>o.q"),
        ("update o set (a, b) = (select x, y from s where s.k = o.k)", "s.x>o.a s.y>o.b"),
        ("update t set a = u.b from dbo.o t join u on u.k = t.k", "u.b>dbo.o.a"),
        (
            "merge into o t using (select k, sum(v) v from s group by k) n on t.k = n.k "
            "when matched then update set t.w = n.v when not matched then insert (id) values (k)",
            "s.v>o.w s.k>o.id",
        ),
        (
            "insert into o (a) select x from s on conflict (a) do update set b = excluded.a",
            "s.x>o.a s.x>o.b",
        ),
        (
            "insert into o (a) select x from `s` on duplicate key update b = values(a)",
            "s.x>o.a s.x>o.b",
        ),
        (
            "create temp table t on commit drop as select a, b from s; "
            "update t set b = u.v from u where u.a = t.a; insert into o (p, q) select * from t",
            "s.a>o.p s.b>o.q u.v>o.q",
        ),
        (
            "use dw; create table o (a int) partitioned by (dt string); insert overwrite table o "
            "partition (dt) select e.x, d from ods.s lateral view explode(xs) e as x",
            "ods.s.xs>dw.o.a ods.s.d>dw.o.dt",
        ),
        (
            "insert all into o (x) values (p) into n (y) values (q) select p, q from s",
            "s.p>o.x s.q>n.y",
        ),
        (
            "insert into o (x) select [a] from (select n, v from s) q "
            "pivot (sum(v) for n in ([a], [b])) p",
            "s.v>o.x",
        ),
        ("insert into o (x) select v from s unpivot (v for n in (a, b))", "s.a>o.x s.b>o.x"),
        ("insert into o (n) select datediff(dd, a, b) from s", "s.a>o.n s.b>o.n"),
        ("insert into 汇总 (金额) select sum(实收) from 明细", "明细.实收>汇总.金额"),
        (
            "declare c cursor for select x from s\nopen c\nfetch next from c into @x\n"
            "set @y = @x + 1\ninsert into o (a) values (@y)",
            "s.x>o.a",
        ),
        (
            "do $$ declare n int; begin select max(a) into n from s; "
            "if n > 0 then insert into o (x) values (n); end if; end $$; select b into p from s",
            "s.a>o.x s.b>p.b",
        ),
        (TSQL_PROCEDURE, "s.a>dw.o.p s.b>dw.o.q s.c>dw.o.q z.id>dw.o.m"),
        (ORACLE_PROCEDURE, "s.a>o.a m.x>o.n u.v>o.b"),
        (MYSQL_PROCEDURE, "s.a>o.a u.y>o.x o.v>u.w"),
        ("grant select, insert on s to r; create index i on s (a); -- insert into o select 1", ""),
    ],
)
def test_columns(tmp_path, sql, expected):
    found = summaries(tmp_path, {"x.sql": sql})["x.sql"]
    assert links(found) == set(expected.split())
    assert found.unresolved == []


def test_temporary_tables_are_not_listed_and_a_changed_table_is_not_read(tmp_path):
    sql = "select k into #t from s\ndelete o from o join #t on #t.k = o.k\ntruncate table p"
    found = summaries(tmp_path, {"x.sql": sql})["x.sql"]
    assert (found.reads, found.writes) == (["s"], ["o", "p"])


@pytest.mark.parametrize(
    ("sql", "reads", "writes", "reason"),
    [
        ("create table o as select * from s", ["s"], ["o"], "gets every column of s"),
        ("insert into o select a from s", ["s"], ["o"], "no column list"),
        ("insert into o (a) select a from s, u", ["s", "u"], ["o"], "a may come from s or u"),
        (
            "insert into o (a) select a from s_${month}",
            [],
            ["o"],
            "s_${month} depends on a variable",
        ),
        ("delete from o where a = 1 ${more}", [], ["o"], "${more} stands for a piece of SQL"),
        ("exec (@sql)", [], [], "put together at run time"),
        ("call fill(1)", [], [], "the routine fill"),
        ("\nselct a from s", [], [], "line 2: the SQL cannot be parsed"),
        (
            "insert into o (a) select extract(day from d) from s, u x join v on a = = = 1",
            ["s", "u", "v"],
            ["o"],
            "cannot be parsed",
        ),
    ],
)
def test_what_is_not_known_is_listed_and_not_guessed(tmp_path, sql, reads, writes, reason):
    found = summaries(tmp_path, {"x.sql": sql})["x.sql"]
    assert (found.reads, found.writes, found.columns) == (reads, writes, [])
    assert any(reason in each for each in found.unresolved), found.unresolved


def test_a_catalogue_resolves_stars_positions_and_bare_columns(tmp_path):
    layouts = {"s": "a b", "u": "c", "o": "p q r"}
    catalogue = Catalogue(
        {Dataset(t, "dw"): list(map(Column, c.split())) for t, c in layouts.items()}
    )
    files = {"x.sql": "insert into o select s.*, c from s, u"}
    found = summaries(tmp_path, files, Databases(catalogue=catalogue))["x.sql"]
    assert (links(found), found.unresolved) == ({"s.a>o.p", "s.b>o.q", "u.c>o.r"}, [])
