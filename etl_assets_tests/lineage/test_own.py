"""The lineage of our own tables. Expected sources were worked out by reading their files."""

import pytest

from etl_assets.lineage.graph import Spot, is_value, source_of, target_of
from etl_assets.lineage.lookup import Names
from etl_assets.lineage.model import Dataset, Kind
from etl_assets.lineage.own import asset_columns
from etl_assets.lineage.own.jobs import own_jobs
from etl_assets.lineage.own.relations import Relations
from etl_assets.lineage.walk import branches, walk
from etl_assets.orchestration.assets import build_assets
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import LOADED_DAYS, DerivedTable
from etl_assets_tests.lineage.graphs import RELATIONS, warehouse_graph
from etl_assets_tests.rig import CATALOG

BILLS = "/Site/GetAllOrderSettleList"
CHARGES = "table_charge_money goods_money assistant_pd_money assistant_cx_money electricity_money"


@pytest.fixture(scope="module")
def graph():
    return warehouse_graph()


def of(table, columns):
    return {f"{table}.{column}" for column in columns.split()}


def short(spot):
    return f"{spot.dataset.name}.{spot.column or '*'}"


def into(graph, name):
    spot = Names(graph).find(name)
    return [edge for edge in graph.into[spot.dataset] if target_of(edge) == spot]


def origins(graph, spot):
    tree = branches(walk(graph, spot, upstream=True))
    return {branch.spot for branch in tree if not branch.children and not branch.is_repeat}


def test_every_derived_column_comes_from_the_api_a_file_or_a_stated_constant(graph):
    assert graph.all_unresolved() == []
    derived = [node for node in graph.nodes.values() if node.layer in ("dwd", "dws")]
    assert {node.dataset.name for node in derived} >= set(CATALOG.of(DerivedTable))
    constant = set()
    for node in derived:
        for column in node.columns:
            spot = Spot(node.dataset, column)
            ends = origins(graph, spot)
            assert ends, spot
            for end in ends:
                is_stated = any(each.rule for each in graph.constants.get(end, ()))
                is_recorded = graph.nodes[end.dataset].layer == "record"
                assert end.dataset.kind in (Kind.ENDPOINT, Kind.FILE) or is_stated or is_recorded
            if ends == {spot} and column != "updated_at":
                constant.add(node.columns[column])
    # Labels and flags may be written in the SQL. A figure may not.
    assert [column for column in constant if column.type.startswith("numeric")] == []


def test_each_table_reads_what_the_catalogue_says(graph):
    for table in CATALOG.of(DerivedTable).values():
        read = {edge.source.name for edge in graph.into[Names(graph).find(table.name).dataset]}
        checked = {each.table for c in table.checks for each in c.inputs if each.is_only_checked}
        assert read | {LOADED_DAYS} == set(table.inputs) - checked | {LOADED_DAYS}, table.name


def test_the_columns_are_those_in_the_database(rig):
    stored = rig.rows("""
        select table_schema || '.' || table_name as name, array_agg(column_name::text) as columns
        from information_schema.columns
        where table_schema like 'billiards%' and table_name not like '%\\_current' group by 1
    """)
    assert {row["name"]: set(row["columns"]) for row in stored} == {
        str(each.dataset): {column.name for column in each.columns} for each in RELATIONS.all
    }


def test_a_scan_is_told_what_select_star_gives(rig):
    for row in rig.rows("""
        select table_schema, table_name,
            array_agg(column_name::text order by ordinal_position) as columns
        from information_schema.columns where table_schema like 'billiards%' group by 1, 2
    """):
        starred = RELATIONS.starred(Dataset(row["table_name"], row["table_schema"]))
        assert [column.name for column in starred] == row["columns"], row["table_name"]
    assert RELATIONS.starred(Dataset("dim_site", database="warehouse"))
    assert RELATIONS.starred(Dataset("dim_site", database="crm")) is None


@pytest.mark.parametrize(
    ("column", "values", "conditions"),
    [
        ("settlement_records.pay_amount", of(BILLS, "payAmount"), set()),
        ("settlement_records.biz_date", of(BILLS, "payTime"), set()),
        ("settlement_records.site_id", of(BILLS, "siteId siteProfile.id"), set()),
        ("import_expenses.biz_date", {"expenses spreadsheet.date"}, set()),
        ("cfg_card_type.card_category", of("cfg_card_type.csv", "card_category"), set()),
        ("dwd_payment.outcome", of("cfg_source_code", "meaning"), set()),
        ("dwd_settlement_head.member_id", of("settlement_records", "member_id"), set()),
        ("dwd_settlement_head_ex.consume_money", of("settlement_records", "consume_money"), set()),
        ("dim_site.shop_name", of("site_profiles", "profile"), set()),
        ("dim_member.mobile", of("member_profiles", "mobile"), set()),
        (
            "dim_member.scd2_is_current",
            of("member_profiles", "fetched_at is_gone is_delete"),
            set(),
        ),
        # Through a recursive CTE and JSON functions.
        (
            "dim_goods_category.category_name",
            of("stock_goods_category_tree", "category_name category_boxes"),
            set(),
        ),
        ("dws_order_summary.gross_amount", of("dwd_settlement_head", CHARGES), set()),
        (
            "dws_order_summary.discount_at_face_value",
            of("dwd_settlement_head", f"{CHARGES} pay_amount balance_amount gift_card_amount"),
            set(),
        ),
        (
            "dws_assistant_daily_detail.base_hours",
            of("dwd_assistant_service_log", "income_seconds"),
            of("dwd_assistant_service_log", "state course_type"),
        ),
        (
            "dws_assistant_monthly_summary.work_days",
            of("dws_assistant_daily_detail", "*"),
            of("dws_assistant_daily_detail", "service_count"),
        ),
        (
            "dws_finance_expense_summary.is_assistant_wages",
            of("cfg_wage_category", "category"),
            set(),
        ),
        (
            "dws_assistant_salary_calc.base_pay",
            of("dws_assistant_salary_earned", "base_pay"),
            set(),
        ),
        # Through a union, of which one branch is a literal.
        ("dws_member_activity.spend_amount", of("dws_member_visit_detail", "gross_amount"), set()),
        # Through a union and a named window, whose partition only groups.
        (
            "dws_member_activity.median_gap_days",
            {"dws_member_visit_detail.visit_date", "dwd_recharge_order.biz_date"},
            None,
        ),
        (
            "dws_member_winback_index.overdue_part",
            of("dws_member_activity", "idle_days median_gap_days") | {"cfg_index_parameters.value"},
            set(),
        ),
        (
            "dws_member_assistant_relation_index.ml_allocated_amount",
            of("import_recharge_commissions", "recharge_amount"),
            set(),
        ),
    ],
)
def test_direct_sources(graph, column, values, conditions):
    edges = into(graph, column)
    assert {short(source_of(edge)) for edge in edges if is_value(edge)} == values
    if conditions is not None:
        assert {short(source_of(edge)) for edge in edges if not is_value(edge)} == conditions


def test_base_pay_from_end_to_end(graph):
    assert set(
        map(short, origins(graph, Names(graph).find("dws_assistant_salary_calc.base_pay")))
    ) == {
        "/AssistantPerformance/GetOrderAssistantDetails.income_seconds",
        "cfg_assistant_level_price.csv.base_course_price",
        "cfg_performance_tier.csv.base_deduction",
    }


def test_what_chooses_rows_is_kept_apart_with_its_rule(graph):
    uses = {(short(source_of(e)), e.role, e.rule) for e in into(graph, "dws_order_summary")}
    rule = (
        "biz_date BETWEEN :first_day AND :last_day AND settle_kind IN ('TABLE_SALE', 'SHOP_SALE')"
    )
    assert uses == {
        (name, "filter", rule) for name in of("dwd_settlement_head", "biz_date settle_kind")
    }
    joins = {short(source_of(edge)) for edge in into(graph, "dwd_payment") if edge.role == "join"}
    assert joins == of("cfg_source_code", "code_set code") | of(
        "payment_transactions", "pay_status relate_type site_id biz_date"
    )


def test_a_python_table_with_missing_or_wrong_sources_is_unresolved(tmp_path):
    (tmp_path / "dws").mkdir()
    (tmp_path / "dws" / "dws_mine.py").write_text('''"""
purpose = "Mine."
key = ["id"]
queries = { paid = "select payment_id, pay_amount from billiards_dwd.dwd_payment" }
[columns]
id = { type = "bigint", about = "Id.", sources = ["paid.payment_id"] }
silent = { type = "text", about = "Silent." }
wrong = { type = "text", about = "Wrong.", sources = ["paid.pay_amont"] }
"""''')
    *_, job = (job for job in own_jobs(Relations(load_catalog(tmp_path))) if "mine" in job.id)
    assert [str(item) for item in job.unresolved] == [
        'silent: its header lacks sources = ["query.column", ...]',
        "wrong: no query returns its source paid.pay_amont. Did you mean paid.pay_amount?",
    ]
    assert [constant.column.name for constant in job.constants] == ["updated_at"]


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_assets_carry_column_lineage_which_is_traced_once(tmp_path, monkeypatch):
    project = Project(Settings(_env_file=None, etl_home=tmp_path), CATALOG)
    asset = next(each for each in build_assets(project) if each.key.path[1] == "dws_order_summary")
    lineage = asset.metadata_by_key[asset.key]["dagster/column_lineage"]
    sources = lineage.deps_by_column["gross_amount"]
    assert {f"{dep.asset_key.to_user_string()}.{dep.column_name}" for dep in sources} == of(
        "dwd/dwd_settlement_head", CHARGES
    )

    traced = []
    monkeypatch.setattr(asset_columns, "_traced", lambda catalog: traced.append(catalog) or {})
    assert asset_columns.column_sources(project)
    assert not traced
    fewer = type(CATALOG)(dict(list(CATALOG.tables.items())[:-1]))
    asset_columns.column_sources(Project(project.settings, fewer))
    assert traced == [fewer]
