"""Naming a table, joining scanned files to the warehouse, manual edges, and the tree."""

import pytest

from etl_assets.cli.lineage_tree import tree_lines
from etl_assets.errors import UsageError
from etl_assets.lineage.lookup import Names
from etl_assets.lineage.manual import add_manual_edges
from etl_assets.lineage.model import Role
from etl_assets.lineage.schedules.timing import next_runs, shown
from etl_assets.lineage.walk import walk
from etl_assets_tests.lineage.graphs import NOW, graph_of, scanned, warehouse_graph


def tree(graph, name, upstream=True, **options):
    root = walk(graph, Names(graph).find(name), upstream=upstream, **options)
    return [line.plain for line in tree_lines(graph, root, upstream)]


def test_values_are_followed_and_filters_only_on_request():
    graph = graph_of(
        scanned(
            "/one.sql", ("a", "x", "b", "y", Role.VALUE, "x * 2"), ("f", "k", "b", None, Role.JOIN)
        ),
        scanned("/two.sql", ("g", "k", "f", "k")),
    )
    assert tree(graph, "b.y") == ["b.y", "│ = x * 2", "│ rows chosen by f: k", "└── a.x  [one]"]
    assert tree(graph, "b.y", filters=True)[2:] == [
        "├── a.x  [one]",
        "└── f.k  only joins  [one]",
        "    └── g.k  [two]",
    ]
    assert tree(graph, "g.k", upstream=False) == [
        "g.k",
        "└── f.k  [two]",
        "      joins b: all rows",
    ]
    assert tree(graph, "b", depth=1) == ["b", "├── a  [one]", "└── f  only joins  [one]"]


def test_diamonds_cycles_and_long_chains_take_a_line_for_each_edge():
    steps = 600
    flows = [
        flow
        for at in range(steps)
        for side in "ab"
        for flow in ((f"t{at}", "x", f"{side}{at}", "x"), (f"{side}{at}", "x", f"t{at + 1}", "x"))
    ]
    graph = graph_of(scanned("/j.sql", *flows, (f"t{steps}", "x", "t0", "x")))
    lines = tree(graph, "t0.x", upstream=False)
    assert len(lines) == 1 + 4 * steps + 1
    assert sum("opened elsewhere" in line for line in lines) == steps + 1


def test_names():
    names = Names(
        warehouse_graph(
            scanned("/j.ktr", ("s.orders@erp", "id", "s.orders@mart", "id")),
            scanned("/r/日报.cpt", ("s.orders@mart", "id", "/r/日报.cpt", "B2")),
        )
    )
    assert names.find("BILLIARDS_DWD.dwd_payment.Pay_Amount") == names.find(
        "dwd_payment.pay_amount"
    )
    assert names.find("settlement_records_current").dataset.name == "settlement_records"
    assert names.find("GetAllOrderSettleList.siteprofile.id").column == "siteProfile.id"
    assert names.find("orders@erp.id").dataset.database == "erp"
    assert names.find("日报.cpt.b2").column == "B2"
    for text, hint in {
        "orders": "Name one:\n  s.orders@erp\n  s.orders@mart",
        "dwd_paymnt.pay_amount": "Did you mean one of these?\n  billiards_dwd.dwd_payment\n",
        "dwd_payment.pay_amont": "has no column pay_amont. Did you mean pay_amount",
        "closing_stock": "that name:\n  billiards_dwd.dwd_goods_stock_summary.closing_stock",
        "zzzz": "known after `etl lineage scan`",
    }.items():
        with pytest.raises(UsageError) as caught:
            names.find(text)
        assert hint in str(caught.value)


@pytest.mark.parametrize(
    ("table", "column", "is_ours"),
    [
        ("billiards_ods.payment_transactions_current@bi", "pay_amount", True),
        ("billiards_dwd.dwd_payment@bi", "pay_amount", True),
        ("dwd_payment@bi", "pay_amount", True),
        ("dwd_payment@bi", "card_number", False),
        ("other.dwd_payment@bi", "pay_amount", False),
        ("billiards_dwd.dwd_payment@copy", "pay_amount", False),
    ],
)
def test_scanned_files_join_our_tables_but_not_their_namesakes(table, column, is_ours):
    graph = warehouse_graph(
        scanned("/r.cpt", (table, column, "/r.cpt", "B2")),
        scanned("/copy.ktr", ("erp.paid", "sum", "billiards_dwd.dwd_payment@copy", "pay_amount")),
    )
    assert ("GetPayLogListPage.pay_amount" in tree(graph, "r.cpt.B2")[-1]) == is_ours


def test_a_column_that_our_table_lacks_is_unresolved():
    graph = warehouse_graph(scanned("/r.cpt", ("billiards_dwd.dwd_payment", "tip", "/r.cpt", "A1")))
    assert graph.all_unresolved() == ["r: billiards_dwd.dwd_payment has no column tip"]


def test_manual_edges(tmp_path):
    path, graph = tmp_path / "edges.csv", warehouse_graph()
    path.write_text(
        "Source Table;Source Column;Target Table;Target Column;Job;Schedule\r\n"
        "dwd_payment;PAY_AMOUNT;finebi.收入;金额;抽取;0 6 * * *\r\n"
        "finebi.收入;;finebi.看板;;;\r\n",
        encoding="gbk",
    )
    add_manual_edges(graph, path)
    assert tree(graph, "dwd_payment.pay_amount", upstream=False) == [
        "billiards_dwd.dwd_payment.pay_amount",
        "└── finebi.收入.金额  [抽取]  (manual)",
        "    └── finebi.看板  [edges.csv]  (manual)",
    ]
    assert shown(next_runs(graph.jobs["manual:抽取"].schedules, NOW)[0]) == "2026-03-03 06:00"


def test_every_bad_manual_row_is_named(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text(
        "source_table,source_column,target_table,role,job,schedule\n"
        "billiards_dwd.dwd_paymnt,,x,,,\n"
        "dwd_payment,pay_amont,x,,,\n"
        "a,,,,,\n"
        "a,,x,sideways,,\n"
        "a,,x,,j,0 25 * * *\n"
    )
    with pytest.raises(UsageError) as caught:
        add_manual_edges(warehouse_graph(), path)
    assert [(problem.line, problem.column) for problem in caught.value.problems] == [
        (2, "source_table"),
        (3, "source_column"),
        (4, "target_table"),
        (5, "role"),
        (6, "schedule"),
    ]
