"""`etl init`, as table files and settings change under a loaded warehouse."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from etl_assets.errors import EtlError, UsageError
from etl_assets.warehouse import ledger
from etl_assets.warehouse.migrations import FORMAT_VERSION
from etl_assets_tests.rig import CATALOG, DAYS, one_day

PAYMENTS = "payment_transactions"
OWN = """/*
purpose = "Takings per day."
key = ["stat_date"]
day = "stat_date"
[reach]
dwd_payment = "day"
*/
select
    biz_date::date as stat_date,  -- The day.
    sum(pay_amount)::numeric(14, 2) as amount  -- Takings; 100% of them, on :first_day too.
from billiards_dwd.dwd_payment
where biz_date between :first_day and :last_day and outcome not like '%:last_day'
group by biz_date;
"""


@pytest.fixture
def rig(make_rig, tmp_path):
    rig = make_rig(etl_tables_dir=tmp_path)
    rig.run()
    return rig


def write(rig, name, text):
    path = rig.settings.etl_tables_dir / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def edit_shipped(rig, name, old, new):
    original = CATALOG[name].file
    assert old in original.read_text()
    write(rig, f"{original.parent.name}/{original.name}", original.read_text().replace(old, new))


def payloads(rig):
    return rig.rows(f"select version_id, payload::text from billiards_ods.{PAYMENTS} order by 1")


def test_init_is_repeatable(make_rig):
    rig = make_rig(template="template0")
    assert "Created billiards_ods.settlement_records." in rig.init()
    assert rig.init() == []


def test_a_newer_format_is_refused(rig):
    rig.connection.execute("insert into etl_admin.migration values ($1, '')", [FORMAT_VERSION + 1])
    for action in (rig.init, rig.load, rig.build):
        with pytest.raises(EtlError, match="Upgrade the program"):
            action()


def test_a_users_table_is_added_changed_and_retired(rig):
    takings = sum(p["pay_amount"] for p in rig.sim.records(PAYMENTS))
    path = write(rig, "dws/dws_takings.sql", OWN)
    rig.init()
    rig.build()
    assert rig.value("select sum(amount) from billiards_dws.dws_takings") == takings

    path.write_text(OWN.replace("sum(pay_amount)::numeric(14, 2) as amount", "count(*)::int as n"))
    rig.init()
    rig.build()
    [row] = rig.rows("select * from billiards_dws.dws_takings where stat_date = $1", DAYS.last)
    assert set(row) == {"stat_date", "n", "updated_at"}
    assert row["n"] == len(rig.sim.records(PAYMENTS, day=DAYS.last))

    path.write_text(OWN.replace('["stat_date"]', '["amount", "stat_date"]'))
    rig.init()
    rig.build()
    rig.assert_equals_a_rebuild()

    path.unlink()
    assert rig.init() == [
        "dws_takings has no file any more. Its rows are kept but no longer updated."
    ]
    rig.sim.delete(PAYMENTS, rig.sim.records(PAYMENTS)[0]["id"])
    rig.run()
    assert ledger.owed(rig.connection) == {}
    assert rig.value("select sum(amount) from billiards_dws.dws_takings") == takings


def test_a_typo_names_its_line_and_changes_nothing(rig):
    write(rig, "dws/dws_takings.sql", OWN.replace("sum(pay_amount)", "sum(pay_amonut)"))
    with pytest.raises(UsageError, match=r'dws_takings.sql:10: column "pay_amonut" does not'):
        rig.init()
    assert rig.value("select to_regclass('billiards_dws.dws_takings')") is None


def test_removing_a_column_that_another_table_reads_names_that_table(rig):
    edit_shipped(rig, "dwd_refund", "as refund_amount", "as amount")
    with pytest.raises(UsageError, match=r"dws_\w+.sql:\d+: column .*refund_amount"):
        rig.init()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("group by biz_date", "group by biz_date, payment_id", "two rows have the same key"),
        ("biz_date::date", "nullif(biz_date, biz_date)::date", "has no stat_date"),
        ("sum(pay_amount)", "(sum(pay_amount) / 0)", "division by zero"),
        ("[reach]", 'grain = "month"\n[reach]', "must be the 1st"),
    ],
)
def test_a_failed_build_writes_nothing_and_still_owes(rig, old, new, message):
    write(rig, "dws/dws_takings.sql", OWN.replace(old, new))
    rig.init()
    with pytest.raises(EtlError, match=f"dws_takings.sql: .*{message}"):
        rig.build("dws_takings")
    assert rig.value("select count(*) from billiards_dws.dws_takings") == 0
    assert "dws_takings" in ledger.owed(rig.connection)


@pytest.mark.parametrize("field", ["pay_amount", "pay_time", "id"])
def test_a_renamed_field_is_recovered_with_no_request(make_rig, tmp_path, field):
    rig = make_rig(etl_tables_dir=tmp_path)
    rig.sim.behaviour.renamed_fields = {PAYMENTS: {field: "renamed"}}
    rig.run()
    rig.sim.change(PAYMENTS, rig.sim.records(PAYMENTS)[0]["id"], pay_amount=Decimal("0.07"))
    rig.run()
    assert rig.value("select count(*) from billiards_dwd.dwd_payment") == 0
    stored = payloads(rig)
    rig.sim.requests.clear()

    edit_shipped(rig, PAYMENTS, f"\n{field} = {{", f'\n{field} = {{ from = "renamed",')
    rig.init()
    rig.build()

    rows = rig.rows("select payment_id, pay_amount from billiards_dwd.dwd_payment")
    assert {row["payment_id"]: row["pay_amount"] for row in rows} == {
        record["id"]: record["pay_amount"] for record in rig.sim.records(PAYMENTS)
    }
    assert (list(rig.sim.requests), payloads(rig), rig.problems(PAYMENTS)) == ([], stored, [])
    assert rig.load(PAYMENTS)[PAYMENTS].rows_written == 0


def test_a_new_ods_column_is_filled_from_the_payloads_and_shows_in_the_ex_view(rig):
    record = rig.sim.records(PAYMENTS)[0]
    rig.sim.change(PAYMENTS, record["id"], tip=Decimal("1.5"))
    rig.run()
    edit_shipped(rig, PAYMENTS, "[fields]", '[fields]\ntip = { type = "decimal", about = "Tip." }')
    rig.init()
    query = "select tip from billiards_dwd.dwd_payment_ex where payment_id = $1"
    assert rig.value(query, record["id"]) == Decimal("1.5")


def test_moving_the_start_of_the_day_moves_the_figures(rig):
    rig.variables["business_day_start_hour"] = 0
    with pytest.raises(EtlError, match="changed while this run"):
        rig.build()
    rig.init()
    rig.build()

    day = date(2026, 3, 1)
    query = "select * from billiards_dws.dws_finance_daily_summary where stat_date = $1"
    [row], books = rig.rows(query, day), rig.sim.daily_finance(rig.site_id, day, day_start_hour=0)
    assert {name: row[name] for name in books} == books != rig.sim.daily_finance(rig.site_id, day)
    assert [result.day for result in rig.problems(PAYMENTS)] == [DAYS.first, DAYS.last]


def test_a_table_dropped_by_hand_comes_back(rig):
    before = rig.contents()
    rig.connection.execute("drop table billiards_dws.dws_order_summary")
    rig.init()
    rig.build()
    assert rig.contents() == before


def test_no_figure_is_built_past_the_last_loaded_day(make_rig):
    rig = make_rig()
    rig.load("refund_transactions", "recharge_settlements")
    rig.import_rows("expenses", {"biz_date": DAYS.last, "category": "rent", "amount": 5})
    days = "select array_agg(stat_date) from billiards_dws.dws_finance_daily_summary"
    rig.build(days=DAYS)
    assert rig.value(days) is None
    rig.run(one_day(DAYS.first))
    assert rig.value(days) == [DAYS.first]
    rig.run(one_day(DAYS.last))
    assert max(rig.value(days)) == DAYS.last
    rig.assert_equals_a_rebuild()


def test_the_guides_example_works(rig):
    guide = (Path(__file__).parents[2] / "docs/own-tables.md").read_text()
    write(rig, "dws/dws_daily_takings.sql", guide.split("```sql\n")[1].split("```")[0])
    rig.init()
    rig.build()
    paid = sum(p["pay_amount"] for p in rig.sim.records(PAYMENTS) if p["pay_status"] == 2)
    assert rig.value("select sum(amount) from billiards_dws.dws_daily_takings") == paid
