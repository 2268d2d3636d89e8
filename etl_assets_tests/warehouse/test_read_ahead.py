"""Later months are fetched while an earlier one is stored, and known records are not decoded."""

from datetime import date, datetime
from decimal import Decimal

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import READS_AHEAD, FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.tally import Tally
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.rig import DAYS

MOVEMENTS = "goods_stock_movements"
PAYMENTS = "payment_transactions"
EIGHT_MONTHS = DayRange(date(2025, 8, 1), DAYS.last)


def test_only_a_few_months_are_fetched_ahead_of_the_one_being_stored(make_rig):
    rig = make_rig(history_start=EIGHT_MONTHS.first)

    def months_asked():
        return {request.body["endTime"] for request in rig.sim.requests}

    with FeiqiuClient(rig.settings) as client:
        next(ApiSource(client, rig.catalog[MOVEMENTS], EIGHT_MONTHS).reads())
        wait_for(lambda: len(months_asked()) > READS_AHEAD)

    assert len(months_asked()) == 1 + READS_AHEAD


def test_records_that_move_between_months_read_together_end_on_their_new_days(make_rig):
    rig = make_rig(history_start=EIGHT_MONTHS.first)
    keys = [record["id"] for record in rig.sim.records(PAYMENTS)[:6]]

    for months in ((9, 10, 11, 10, 11, 12), (10, 11, 12, 9, 10, 11)):
        for key, month in zip(keys, months, strict=True):
            rig.sim.move(PAYMENTS, key, datetime(2025, month, 15, 12))
        assert rig.load(PAYMENTS, days=EIGHT_MONTHS)[PAYMENTS].held_back == 0

        query = f"select biz_date from billiards_ods.{PAYMENTS}_current where id = $1"
        assert [rig.value(query, key) for key in keys] == [date(2025, m, 15) for m in months]


def test_of_records_that_are_stored_only_a_changed_one_is_decoded(rig):
    rig.load(PAYMENTS)
    changed = rig.sim.records(PAYMENTS)[0]["id"]
    rig.sim.change(PAYMENTS, changed, pay_amount=Decimal("0.01"))

    with FeiqiuClient(rig.settings) as client:
        source = ApiSource(client, rig.catalog[PAYMENTS], DAYS)
        reads = list(load_ods(rig.connection, source, rig.settings.calendar, Tally(), LoadPolicy()))

    decoded = [key for read in reads for key, record in read.records.items() if record.decoded]
    assert decoded == [str(changed)]
