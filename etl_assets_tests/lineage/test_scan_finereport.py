"""FineReport's datasets, formulas, bindings and write-back."""

import pytest

from etl_assets_tests.lineage.scanning import bound, formula, links, report, sheet, summaries

DATASET = '<TableData class="com.fr.data.impl.NameTableData"><Name>ds</Name></TableData>'


def scanned(tmp_path, sql, body="", name="r.cpt", root="WorkBook"):
    return summaries(tmp_path, {name: report(sql, body, root)})[name]


@pytest.mark.parametrize(
    ("sql", "sources"),
    [
        ("select top 5 [a] as 'v' from [dbo].[s]", "dbo.s.a"),
        ("select a v from s where d = '${day}' and n in (${ids}) limit ${n}", "s.a"),
        ("""select a v from s where ${IF(len($名)==0, '', "x = '" + $名 + "}' and")} 1=1""", "s.a"),
        ('select ${if(p=1, "a", if(p=2, "b", "c"))} v from s', "s.a s.b s.c"),
        ('select a v from ${switch(p, 1, "s", 2, "u")}', "s.a u.a"),
        ('${if(p=1, "select a v from s", "")}\n${if(p=2, "select b v from u", "")}', "s.a u.b"),
        ('select a v from s ${if(p=1, "where x=1", "")} ${if(p=2, "where x=2", "")}', "s.a"),
        ("select `a` V # the value\nfrom s", "s.a"),
        ('select if(a = "x", "y", b) v from s', "s.a s.b"),
        ("select timestampdiff(day, a, b) v from s", "s.a s.b"),
        ("select v = a from s", "s.a"),
        ("select round （a，2） v from s", "s.a"),
        ('select a ${if(p=1, "/*", "")} + b ${if(p=1, "*/", "")} v from s', "s.a s.b"),
        ('select a v from s ${"union select b from u where k = " + p * 2}', "s.a u.b"),
    ],
)
def test_every_branch_of_a_dataset_reaches_the_cell(tmp_path, sql, sources):
    found = scanned(tmp_path, sql, sheet(bound("V")))
    assert links(found) == {f"{source}>r.cpt.s!a1" for source in sources.split()}
    assert (found.writes, found.columns, found.unresolved) == ([], [], [])


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("=a1 * 2 + len('B1')", "s.a"),
        ("=SUM(A1:B1) + C1", "s.a s.b"),
        ("=s!B1", "s.b"),
        ('=VALUE("ds", 3, 1)', "s.c"),
        ('=map(A1, "ds", "a", "c")', "s.c"),
        ("=ds.select(c, a = B1)", "s.c"),
        ('=sql("db", "select x, y from u where k = " + A1, 2, 1)', "u.y"),
    ],
)
def test_formulas_in_cells(tmp_path, text, sources):
    found = scanned(tmp_path, "select a, b, c from s", sheet(bound("a"), bound("b"), formula(text)))
    assert {source for source, cell in found.other_columns if cell == "r.cpt.s!c1"} == set(
        sources.split()
    )


def test_a_column_with_no_alias_goes_by_its_expression(tmp_path):
    sql = "select sum( a ), ifnull(b, 0) from s union select sum(c), 0 from u"
    found = scanned(tmp_path, sql, sheet(bound("SUM(A)"), bound("ifnull(b, 0)")))
    assert links(found) == {"s.a>r.cpt.s!a1", "u.c>r.cpt.s!a1", "s.b>r.cpt.s!b1"}


def test_a_chart_of_a_dataset_that_is_chosen_among_others(tmp_path):
    body = """<TableDataMap>
    <TableData name="fixed" class="x.EmbeddedTableData"><ColumnNames>a,,.,,b</ColumnNames>
    </TableData>
    <TableData name="any" class="x.ConditionTableData"><TDName>fixed</TDName><TDName>ds</TDName>
    </TableData></TableDataMap>
    <ChartDefinition><OneValueCDDefinition seriesName="無" valueName="a">
      <TableData class="x.NameTableData"><Name>any</Name></TableData>
      <TableMoreCate><oneMoreCate cateName="b"/></TableMoreCate>
    </OneValueCDDefinition></ChartDefinition>"""
    found = scanned(tmp_path, "select * from s", body)
    assert (links(found), found.unresolved) == ({"s.a>r.cpt.chart:a", "s.b>r.cpt.chart:b"}, [])


def test_a_tree_widget_named_like_a_cell(tmp_path):
    widget = f"""<TreeNodeAttr><Dictionary><FormulaDictAttr kiName="a"/>
    <TableDataDictAttr>{DATASET}</TableDataDictAttr></Dictionary></TreeNodeAttr>"""
    body = f'<InnerWidget><WidgetName name="p1"/>{widget}</InnerWidget>{sheet(formula("=$p1"))}'
    assert "s.a>r.cpt.s!a1" in links(scanned(tmp_path, "select a from s", body))


def test_charts_and_widgets_of_a_dashboard(tmp_path):
    body = f"""<Layout>
    <InnerWidget><WidgetName name="hall"/><Dictionary><FormulaDictAttr kiName="ID" viName="label"/>
      <DBDictAttr tableName="halls" schemaName="dw"/></Dictionary></InnerWidget>
    <InnerWidget><WidgetName name="pie"/><Chart><ChartDefinition>
      <OneValueCDDefinition seriesName="a" valueName="B">{DATASET}<CategoryName value="无"/>
      </OneValueCDDefinition></ChartDefinition></Chart></InnerWidget></Layout>"""
    found = scanned(tmp_path, "select a, x as b from s", body, "r.frm", "Form")
    assert found.reads == ["dw.halls", "s"]
    assert links(found) == {
        "dw.halls.id>r.frm.hall",
        "dw.halls.label>r.frm.hall",
        "s.a>r.frm.pie:a",
        "s.x>r.frm.pie:b",
    }


def test_write_back(tmp_path):
    submit = """<SubmitVisitor><Attributes dsName="db"/><DMLConfig class="x.UpdateConfig">
    <Table schema="dw" name="Plan"/>
    <ColumnConfig name="id" isKey="true"><ColumnRow column="0" row="0"/></ColumnConfig>
    <ColumnConfig name="goal"><ColumnRow column="1" row="0"/></ColumnConfig>
    </DMLConfig></SubmitVisitor>"""
    found = scanned(tmp_path, "select a, b from s", sheet(bound("a"), bound("b"), after=submit))
    assert (found.writes, found.columns) == (["dw.plan"], [("s.b", "dw.plan.goal")])
    assert ("r.cpt.s!b1", "dw.plan.goal") in found.other_columns


def test_what_the_file_does_not_say_is_listed(tmp_path):
    found = scanned(tmp_path, "select a from ${table}", sheet(bound("a"), bound("b", "shared")))
    assert (found.reads, links(found)) == ([], set())
    assert "${table} depends on a variable" in found.unresolved[0]
    assert "dataset shared: it is not in the file" in found.unresolved[1]
