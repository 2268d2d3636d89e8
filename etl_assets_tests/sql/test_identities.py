"""Each shipped identity passes on a simulated hall, and catches a fault in its table's own SQL."""

from dataclasses import replace
from decimal import Decimal

import pytest

from etl_assets.payroll.standing import month_standing
from etl_assets.project import Project
from etl_assets.reports.reliability import read_reliability
from etl_assets.tables.row_flow import counted_steps
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.definition import definition_of, register
from etl_assets.warehouse.sync import sync_table
from etl_assets.warehouse.table_rows import queries_of
from etl_assets.warehouse.tally import Tally
from etl_assets_tests.rig import CATALOG, DAYS
from etl_assets_tests.sql.finance_hall import Hall, at, day

PARTS, DWD = "parts_add_up", "reconciles_to_dwd"
# The table, a piece of its SQL, a mistake in its place, and the one check that must see it.
FAULTS = [
    ("dws_order_summary", "balance_amount + gift_card_amount", "balance_amount + 1", PARTS),
    ("dws_order_summary", "('TABLE_SALE', 'SHOP_SALE')", "('TABLE_SALE')", DWD),
    ("dws_finance_daily_summary", "sum(goods_amount)", "max(goods_amount)", PARTS),
    ("dws_finance_daily_summary", "sum(pay_amount)", "sum(pay_amount + 0.01)", DWD),
    ("dws_finance_daily_summary", "'USED' then 'coupon'", "'USED' then 'lost'", DWD),
    ("dws_finance_area_summary", "left join billiards_dwd", "inner join billiards_dwd", DWD),
    ("dws_finance_income_structure", "daily.goods_amount", "0", PARTS),
    ("dws_finance_income_structure", "sum(gross_amount)", "sum(gross_amount) + 0.01", PARTS),
    ("dws_finance_discount_detail", "daily.discount_manual", "daily.discount_member", PARTS),
    ("dws_finance_expense_summary", "sum(expense.", "max(expense.", "reconciles_to_imports"),
    ("dws_finance_recharge_summary", "card_category = 'GIFT'", "card_category = 'CASH'", PARTS),
    ("dws_finance_recharge_summary", "= 'RECHARGE' as is_top_up", "= '' as is_top_up", DWD),
    ("dws_member_visit_detail", " and member_id is not null", "", DWD),
    ("dws_member_consumption_summary", "edge.age in (0, 7)", "edge.age in (7)", DWD),
    ("dws_assistant_daily_detail", "kind = 'BASE'", "kind <> 'BONUS' or true", DWD),
    ("dws_assistant_monthly_summary", "sum(base_seconds)::", "max(base_seconds)::", DWD),
    ("dws_assistant_salary_earned", "base_seconds::bigint", "(base_seconds + 1)::bigint", DWD),
    ("dws_assistant_salary_calc", "(fine_amount, 0)", "(fine_amount + 1, 0)", "lines_add_up"),
    ("dws_finance_monthly_profit", "net_income - gross_salary", "net_income + gross_salary", PARTS),
    ("dws_finance_monthly_profit", "sum(net_income)", "sum(gross_amount)", DWD),
]


@pytest.fixture(scope="module")
def traded(open_rig):
    with open_rig() as rig:
        rig.seed_example()
        expense = {"biz_date": DAYS.first, "category": "rent"}
        rig.import_rows("expenses", expense | {"amount": 7}, expense | {"amount": 8})
        rig.run()
        yield rig


def build_from(rig, table):
    calendar = rig.settings.calendar
    register(rig.connection, table, definition_of(table, calendar))
    sync_table(rig.connection, table, [DAYS], calendar, Tally())
    # A fault must be blamed on its own table, however long its readers take to hear of it.
    rig.connection.execute("delete from etl_admin.owed_days")
    return {(result.check_name, result.status) for result in rig.problems(table.name)}


def test_the_simulated_hall_raises_only_true_warnings(traded):
    found = verdicts.findings(traded.connection, CATALOG.of(DerivedTable).values())
    charges = "tableChargeMoney goodsMoney assistantPdMoney assistantCxMoney electricityMoney"
    paid = "payAmount balanceAmount couponAmount memberDiscountAmount adjustAmount roundingAmount"
    unbalanced = {
        ("sale_balances", str(bill["id"]))
        for bill in traded.sim.records("settlement_records")
        if bill["settleType"] in (1, 3)
        and sum(map(bill.get, charges.split())) != sum(map(bill.get, paid.split()))
    }
    assert {(r.check_name, key) for r in found for key in r.sample_keys or [""]} == unbalanced


def test_every_step_of_the_shipped_tables_can_be_counted(traded):
    wanted = sorted(
        (name, step.line)
        for name, table in CATALOG.of(DerivedTable).items()
        for query in queries_of(table)
        for step in counted_steps(query)
    )
    counted = traded.connection.execute("select table_name, line from etl_admin.row_flow")
    assert sorted(counted) == wanted
    bills = [b for b in traded.sim.records("settlement_records") if b["settleType"] in (1, 3)]
    [visits] = traded.rows("select * from etl_admin.row_flow where table_name ~ 'visit_detail'")
    walk_ins = sum(bill["memberId"] <= 0 for bill in bills)
    assert (visits["rows_in"], visits["filtered_out"]) == (len(bills), walk_ins)


@pytest.mark.parametrize(("name", "right", "wrong", "check"), FAULTS)
def test_a_mistake_in_the_sql_is_blocked(traded, name, right, wrong, check):
    table = CATALOG[name]
    assert right in table.query.sql
    faulty = replace(table, query=replace(table.query, sql=table.query.sql.replace(right, wrong)))
    rows = f"select array_agg(stored::text order by stored::text) from {table.relation} as stored"
    before = traded.value(rows)

    assert build_from(traded, faulty) == {(check, "failed")}
    assert traded.value(rows) == before
    assert build_from(traded, table) == set()


def test_a_frozen_wage_is_neither_final_nor_reliable_even_after_a_check(traded):
    table, project = CATALOG["dws_assistant_daily_detail"], Project(traded.settings, CATALOG)
    sql = table.query.sql.replace("base_seconds::bigint", "(base_seconds + 1)::bigint")

    def objections():
        traded.check("dws_assistant_salary_calc")
        [march] = month_standing(traded.connection, project, DAYS.last.replace(day=1))
        doubts = read_reliability(traded.connection, project, [traded.site_id], DAYS)
        is_doubted = DAYS.last in doubts.days(traded.site_id, sources=["pay"])
        return "failed_check" in {reason.kind for reason in march.reasons}, is_doubted

    faulty = replace(table, query=replace(table.query, sql=sql))
    for version, is_frozen in [(faulty, True), (table, False)]:
        build_from(traded, version)
        traded.build(*CATALOG.with_descendants([table.name])[1:], days=DAYS)
        assert objections() == (is_frozen, is_frozen)


@pytest.mark.parametrize(
    ("entity", "field", "name", "check"),
    [
        ("goods_stock_movements", "changeNum", "dwd_goods_stock_movement", "movement_balances"),
        ("member_balance_changes", "account_data", "dwd_member_balance_change", "change_balances"),
    ],
)
def test_a_record_that_does_not_balance_warns(traded, entity, field, name, check):
    record = traded.sim.records(entity)[0]
    key, right = traded.sim.key_of(entity, record), record[field]
    for value, expected in [(right + 1, [(check, "warning", [str(key)])]), (right, [])]:
        traded.sim.change(entity, key, **{field: value})
        traded.load(entity)
        traded.build(name)
        found = verdicts.findings(traded.connection, [CATALOG[name]])
        assert [(r.check_name, r.status, r.sample_keys) for r in found] == expected


def test_a_stock_report_that_does_not_balance_warns(traded):
    table = CATALOG["dwd_goods_stock_summary"]
    edit = (
        "update billiards_ods.goods_stock_summary set range_in = range_in + $1 where biz_date = $2"
    )
    for change, expected in [(1, [("stock_balances", "warning", DAYS.last)]), (-1, [])]:
        traded.connection.execute(edit, [change, DAYS.last])
        traded.build(table.name, days=DAYS)
        found = verdicts.findings(traded.connection, [table])
        assert [(r.check_name, r.status, r.day) for r in found] == expected


def test_a_broken_chain_warns_until_the_missing_change_arrives_on_another_day(make_rig):
    hall = Hall(make_rig)
    changes = CATALOG["dwd_member_balance_change"]
    card = hall.card(hall.member(), 70)
    hall.change(card, 0, 100, at(0))
    last = hall.change(card, Decimal("80.01"), 70, at(4))

    def broken(days):
        hall.rig.load("member_balance_changes", days=days)
        hall.rig.build(changes.name)
        found = verdicts.findings(hall.rig.connection, [changes])
        return [(r.check_name, r.status, r.day, r.sample_keys) for r in found]

    warning = [("changes_chain", "warning", day(4), [str(last)])]
    assert broken(replace(DAYS, first=day(0), last=day(4))) == warning
    late = hall.change(card, 100, Decimal("80.01"), at(2), hall.other_site_id)
    assert broken(replace(DAYS, first=day(2), last=day(2))) == []
    hall.sim.move("member_balance_changes", late, at(5))
    assert broken(replace(DAYS, first=day(2), last=day(5)))[:1] == warning
