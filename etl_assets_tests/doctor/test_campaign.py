"""A service that differs from every guess, corrected by following the doctor and nothing else."""

import re
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from etl_assets.cli.app import app
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets_tests.doctor.commands import doctor, document, findings, own_tables
from etl_assets_tests.rig import CATALOG, DAYS, one_day
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

RECHARGES, REFUNDS = "recharge_settlements", "refund_transactions"
COUPONS, SERVICES = "platform_coupon_redemption_records", "assistant_service_records"
MOVED = [
    BILLS,
    REFUNDS,
    COUPONS,
    "assistant_cancellation_records",
    "table_fee_discount_records",
    "table_fee_transactions",
    "goods_stock_movements",
    "stock_goods_category_tree",
    "group_buy_packages",
    "tenant_goods_master",
]
RENAMED = {
    BILLS: {
        "id": "settleId",
        "payTime": "settledAt",
        "payAmount": "paidMoney",
        "goodsMoney": "goodsAmount",
        "tableChargeMoney": "tableFee",
        "couponAmount": "coupon_amount",
    },
    RECHARGES: {"pointAmount": "giftPointAmount", "settleType": "settleKind"},
    REFUNDS: {"pay_amount": "refund_pay_amount", "site_id": "hall"},
    COUPONS: {"sale_price": "salePrice", "consume_time": "usedAt", "is_delete": "del_flag"},
    SERVICES: {"income_seconds": "incomeSeconds", "skill_name": "skillTitle"},
    "member_balance_changes": {"before": "balance_before", "after": "balance_after"},
    "goods_stock_movements": {"siteGoodsStockId": "stockRecordId"},
    "store_goods_sales_records": {"is_delete": "deleted"},
    "site_tables_master": {"order_id": "current_order_id"},
}
RECODED = {
    (BILLS, "settleType"): {3: 13},
    (RECHARGES, "settleType"): {5: 15},
    (COUPONS, "use_status"): {1: 10},
    ("member_stored_value_cards", "member_card_type_name"): {"储值卡": "充值卡"},
}


def etl(rig, *arguments):
    result = rig.etl(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr


def run_in_process(rig, command):
    """Starting a process for each copy would be most of the test's time."""
    with chdir(rig.home):
        result = CliRunner().invoke(app, command.split()[1:], env=rig.environment())
    assert result.exit_code == 0, result.output


def follow(rig, finding):
    """Only a path is taken from the simulator, as a person takes it from the network panel."""
    fix = finding["fix"]
    file = Path(rig.home, fix["file"])
    if not file.exists():
        run_in_process(rig, fix["before"])
    text = file.read_text(encoding="utf-8-sig")
    for line in fix["lines"]:
        if fix["key"]:
            if finding["kind"] == "path":
                line = line.replace("...", rig.sim.behaviour.paths[finding["table"]])
            text, count = re.subn(rf"(?m)^{fix['key']} = .*$", line, text)
            assert count == 1
        else:
            # The new code stands for the first meaning that fits the table and never comes.
            unseen = re.findall(r"\((\w+)\)", finding["evidence"][-1])
            is_recharge = finding["table"] == RECHARGES
            meaning = next(it for it in unseen if ("RECHARGE" in it) == is_recharge)
            assert meaning in fix["choices"]
            text += line.replace("...", meaning) + "\n"
    file.write_text(text, encoding="utf-8")
    return fix["after"]


def follow_all(rig, report):
    found = [it for it in report["problems"] + report["warnings"] if it["fix"]]
    for command in sorted({follow(rig, finding) for finding in found}):
        etl(rig, *command.split()[1:])


def test_following_the_doctor_reaches_the_books(rig):
    own_tables(rig)
    used = [coupon for coupon in rig.sim.records(COUPONS) if coupon["use_status"] == 1]
    rig.sim.change(COUPONS, used[0]["id"], is_delete=1)
    behaviour = rig.sim.behaviour
    behaviour.paths = {name: f"/V2/{name.title().replace('_', '')}" for name in MOVED}
    behaviour.renamed_fields, behaviour.recoded = RENAMED, RECODED
    assert (len(MOVED), sum(map(len, RENAMED.values()))) == (10, 20)

    first = doctor(rig, 1)
    assert findings(first, "path").keys() == set(MOVED)
    follow_all(rig, first)
    # A wrong path hid its endpoint's fields, and a wrong name hid its field's codes.
    follow_all(rig, doctor(rig, 1))
    rig.init()
    rig.run()

    last = doctor(rig, 0)
    assert last["warnings"] == []
    assert_finance_equals_the_books(rig, DAYS)
    assert document(rig, "rejects", 0)
    for name, renamed in RENAMED.items():
        ours, theirs = CATALOG.of(OdsTable)[name], rig.catalog[name]
        assert [renamed.get(old, old) for old in names_in(ours)] == names_in(theirs)


def names_in(table):
    return [table.site_field, *table.volatile, *(field.source for field in table.fields)]


def test_a_field_renamed_after_loading_is_recovered_with_no_request(rig):
    own_tables(rig)
    rig.run()
    rig.sim.behaviour.renamed_fields = {BILLS: {"payAmount": "shishou"}}
    tally = rig.load(BILLS, days=one_day(DAYS.last))[BILLS]
    assert tally.set_aside == len(rig.sim.records(BILLS, day=DAYS.last))
    rig.build()
    report = doctor(rig, 1)
    assert findings(report, "set_aside").keys() == {BILLS}
    rig.sim.requests.clear()

    follow_all(rig, report)
    rig.init()
    rig.build()

    assert_finance_equals_the_books(rig, DAYS)
    assert rig.sim.requests == []
    assert document(rig, "rejects", 0)
