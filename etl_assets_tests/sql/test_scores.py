"""Scores of a few hand-written members, with the shipped parameters."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from math import log

import pytest

from etl_assets.days import ALL_DAYS, SHANGHAI, DayRange
from etl_assets.errors import EtlError
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import copy_rows
from etl_assets_tests.rig import one_day

WBI = "dws_member_winback_index"
NCI = "dws_member_newconv_index"
RELATION = "dws_member_assistant_relation_index"
SCORES = (WBI, NCI, RELATION)
TABLES = ("dws_member_activity", *SCORES)
DAY = date(2026, 3, 31)
# Neighbours above 2**53, which floats cannot tell apart.
HALL, OTHER_HALL, ANN, BO, CY, DI, EVE, FAY, XIA, YAN, ZHU = range(2**60 + 1, 2**60 + 12)


def ago(days):
    return DAY - timedelta(days=days)


class Hall:
    """Writes straight into the tables that scores read, and notes the change as a build would."""

    def __init__(self, rig):
        self.rig = rig
        self.ids = count(1)

    def write(self, table, day, **row):
        row = {"site_id": HALL, **row}
        copy_rows(self.rig.connection, self.rig.catalog[table].relation, row, [row.values()])
        ledger.note_change(self.rig.connection, table, [one_day(day) if day else ALL_DAYS])

    def visits(self, member, *days_ago, amount=0, **more):
        for day in map(ago, days_ago):
            sale = {"order_settle_id": next(self.ids), "visit_date": day, "gross_amount": amount}
            self.write("dws_member_visit_detail", day, member_id=member, **sale, **more)

    def recharge(self, member, days_ago, amount):
        order = {"recharge_order_id": next(self.ids), "member_id": member, "cash_amount": amount}
        self.write("dwd_recharge_order", ago(days_ago), biz_date=ago(days_ago), **order)

    def balance_change(self, member, days_ago, amount, **more):
        change = {"member_card_id": next(self.ids), "member_id": member, "balance_change": amount}
        day = ago(days_ago)
        self.write("dws_member_card_balance", day, stat_date=day, **change, **more)

    def service(self, member, assistant, days_ago, at=10, hours=1, **more):
        began = datetime.combine(ago(days_ago), time(), SHANGHAI) + timedelta(hours=at)
        row = {
            "assistant_service_id": next(self.ids),
            "biz_date": ago(days_ago),
            "member_id": member,
            "assistant_id": assistant,
            "state": "LIVE",
            "course_type": "BASE",
            "income_seconds": hours * 3600,
            "create_time": began,
            "start_use_time": began,
            "end_use_time": began + timedelta(hours=hours),
        }
        self.write("dwd_assistant_service_log", ago(days_ago), **row | more)

    def credit(self, member, assistant, days_ago, amount):
        row = {"site_id": HALL, "biz_date": ago(days_ago), "commission": 1}
        pair = {"member_id": member, "assistant_id": assistant, "recharge_amount": amount}
        self.rig.import_rows("recharge_commissions", row | pair)

    def override(self, name, value, days=ALL_DAYS):
        period = {"effective_from": days.first, "effective_to": days.last}
        self.write("cfg_index_parameters", None, name=name, value=value, **period)

    def load(self, days, site_id=HALL):
        ledger.mark_loaded(self.rig.connection, site_id, days)

    def build(self):
        return self.rig.build(*TABLES)

    def scores(self, table, day=DAY, site_id=HALL):
        """The rows by member, or by member and assistant."""
        query = f"select * from billiards_dws.{table} where stat_date = $1 and site_id = $2"
        return {
            (row["member_id"], row["assistant_id"]) if table == RELATION else row["member_id"]: row
            for row in self.rig.rows(query, day, site_id)
        }

    def everything(self):
        return {
            (table, row["site_id"], row["stat_date"], row["member_id"], row.get("assistant_id")): (
                row | {"updated_at": None}
            )
            for table in TABLES
            for row in self.rig.rows(f"select * from billiards_dws.{table}")
        }

    def add_one_of_each(self, **more):
        self.visits(ANN, 50, 45, 40, amount=100, **more)
        self.visits(BO, 5, amount=100, **more)
        self.service(ANN, XIA, 10, **more)


@pytest.fixture
def hall(rig):
    hall = Hall(rig)
    hall.load(one_day(DAY))
    return hall


def assert_row(row, **expected):
    for name, value in expected.items():
        if isinstance(value, float):
            tolerance = 0.0051 if name.endswith("_score") else 1.1e-6
            assert float(row[name]) == pytest.approx(value, abs=tolerance), name
        else:
            assert row[name] == value, name


def test_win_back(hall):
    hall.visits(ANN, 42, 35, 28, 21, amount=150)
    hall.recharge(ANN, 21, 1000)
    hall.balance_change(ANN, 21, 1000)
    hall.balance_change(ANN, 20, -600)
    hall.balance_change(ANN, 300, 100, site_id=OTHER_HALL)
    hall.visits(BO, 40, 39, 38, 9)
    hall.visits(CY, 40, 39, 1, amount=90_000)
    hall.visits(DI, 180, 179, amount=300)
    hall.balance_change(DI, 180, 1000)
    hall.visits(EVE, 62, 61, 60)
    hall.balance_change(EVE, 60, Decimal("999.99"))
    hall.visits(FAY, 180)
    hall.balance_change(FAY, 180, 5000)
    hall.build()

    rows = hall.scores(WBI)
    assert rows.keys() == {ANN, BO, CY, DI}
    assert hall.scores(NCI) == {}
    # Weekly, and two weeks late: one half-life.
    value = log(1 + 600 / 300) + 0.8 * log(1 + 500 / 500)
    ann = 0.5 * (1 + 1 + 0.5 * 0.125 + value)
    assert_row(rows[ANN], segment="OLD", usual_gap_days=7, spend_amount=600, balance=500)
    assert_row(rows[ANN], overdue_part=0.5, drop_part=1, recharge_part=0.125, value_part=value)
    # A median gap of 1 is raised to 3, so 14 / 3 recent days were expected.
    bo = 0.5 * (1 + 11 / 14)
    assert_row(rows[BO], usual_gap_days=3, drop_part=11 / 14, wbi_raw=bo, wbi_score=0)
    assert_row(rows[CY], overdue_part=0, wbi_raw=0, wbi_score=0)
    di = (1 - 0.5 ** (176 / 6)) * (2 + log(2) + 0.8 * log(3))
    assert_row(rows[DI], segment="STOP_HIGH_BALANCE", spend_amount=300, wbi_raw=di, wbi_score=10)
    low, high = bo + 0.1 * (ann - bo), ann + 0.9 * (di - ann)
    assert_row(rows[ANN], wbi_raw=ann, wbi_score=10 * (ann - low) / (high - low))


def test_new_customers(hall):
    hall.visits(ANN, 1, 1, amount=150)
    hall.recharge(BO, 7, 500)
    hall.balance_change(BO, 7, 500)
    hall.visits(CY, 45)
    hall.visits(DI, 13, 5, amount=150)
    hall.recharge(EVE, 2, 500)
    hall.recharge(EVE, 2, -500)
    hall.build()

    rows = hall.scores(NCI)
    assert rows.keys() == {ANN, BO, CY, DI}
    ann = 2 / 3 + log(2)
    assert_row(rows[ANN], is_settled=False, welcome_raw=2 / 3, convert_raw=log(2), nci_raw=ann)
    bo = 1.6 + 0.8 * 0.5 + 0.8 * log(2)
    assert_row(rows[BO], need_part=1, recharge_part=0.5, nci_raw=bo, nci_score=10, welcome_score=0)
    assert_row(rows[CY], need_part=1, salvage_part=0.5, nci_raw=0.8)
    di = 0.2 * (1.6 * 0.5 + log(2))
    assert_row(rows[DI], is_settled=True, need_part=0.5, nci_raw=di, nci_score=0)
    low, high = di + 0.15 * (0.8 - di), ann + 0.85 * (bo - ann)
    assert_row(rows[ANN], welcome_score=5, nci_score=10 * (ann - low) / (high - low))
    low, high = di + 0.15 * (log(2) - di), 0.8 + 0.85 * (bo - 0.8)
    assert_row(rows[CY], convert_score=10 * (0.8 - low) / (high - low))


def test_where_new_ends_and_established_begins(hall):
    hall.visits(ANN, 30, 20, 10)
    hall.visits(BO, 31, 20, 10)
    hall.visits(CY, *range(40, 49))
    hall.recharge(CY, 14, 100)
    hall.visits(DI, *range(40, 50))
    hall.recharge(DI, 14, 100)
    hall.visits(EVE, 41, 40)
    hall.recharge(EVE, 15, 100)
    hall.visits(FAY, 400, 300, 0)
    hall.build()

    assert hall.scores(NCI).keys() == {ANN, CY}
    assert hall.scores(WBI).keys() == {BO, DI, EVE, FAY}


def test_strength_ownership_and_momentum(hall):
    hall.service(ANN, XIA, 14, hours=2)
    hall.service(ANN, XIA, 0, at=9)
    hall.service(ANN, XIA, 0, at=14, hours=2, course_type="BONUS")
    hall.service(ANN, YAN, 14, hours=2, start_use_time=None, end_use_time=None)
    hall.service(ANN, ZHU, 59)
    hall.service(BO, XIA, 60)
    hall.service(BO, XIA, 1, state="TRASHED")
    hall.service(None, XIA, 1)
    hall.build()

    rows = hall.scores(RELATION)
    assert rows.keys() == {(ANN, XIA), (ANN, YAN), (ANN, ZHU)}
    xia = log(1 + 1.5) + 0.7 * log(1 + 5) + 0.5
    yan = log(1 + 0.5) + 0.7 * log(1 + 1) + 0.5 * 0.5**1.4
    zhu = 1.7 * log(1 + 0.5 ** (59 / 14)) + 0.5 * 0.5**5.9
    first, second, third = rows[ANN, XIA], rows[ANN, YAN], rows[ANN, ZHU]
    assert_row(first, session_count=2, service_seconds=18000, bonus_seconds=7200)
    assert_row(first, rs_frequency=1.5, rs_duration=5, rs_recency=1, rs_raw=xia, rs_score=10)
    low, high = zhu + 0.1 * (yan - zhu), yan + 0.9 * (xia - yan)
    assert_row(second, days_since_last_session=14, rs_score=10 * (yan - low) / (high - low))
    share = xia / (xia + yan + zhu)
    assert_row(first, os_share=share, os_score=10 * share, os_rank=1, os_label="MAIN")
    assert_row(second, os_share=yan / (xia + yan + zhu), os_rank=2, os_label="SHARED")
    assert_row(third, rs_raw=zhu, rs_score=0, os_rank=3, os_label="POOL")
    short, long = 1.25 / 7, (1 + 0.5 ** (14 / 30)) / 30
    warming = log((short + 0.1) / (long + 0.1))
    assert_row(first, ms_short_rate=short, ms_long_rate=long, ms_raw=warming, ms_score=10)
    assert_row(third, ms_raw=0, ms_score=0, ml_order_count=0, ml_allocated_amount=0, ml_score=0)


def test_a_session_ends_after_a_long_enough_break_from_all_of_its_services(hall):
    hall.service(ANN, XIA, 1, at=9, hours=10)
    hall.service(ANN, XIA, 1, at=10)
    hall.service(ANN, XIA, 1, at=23)
    hall.service(BO, XIA, 1, at=9)
    hall.service(BO, XIA, 1, at=14 + 1 / 3600)
    hall.service(CY, XIA, 1, at=31)
    hall.service(CY, XIA, 0, at=8)
    hall.build()

    assert {
        member: (row["session_count"], row["days_since_last_session"])
        for (member, _), row in hall.scores(RELATION).items()
    } == {ANN: (1, 1), BO: (2, 1), CY: (1, 0)}


def test_equally_close_assistants_share_a_rank_and_a_faint_one_owns_nobody(hall):
    hall.service(ANN, XIA, 3)
    hall.service(ANN, YAN, 3)
    hall.service(BO, XIA, 59)
    hall.build()

    rows = hall.scores(RELATION)
    for assistant in (XIA, YAN):
        assert_row(rows[ANN, assistant], os_share=0.5, os_rank=1, os_label="SHARED", os_score=5)
    assert_row(rows[BO, XIA], os_share=1, os_label="POOL")


@pytest.mark.parametrize("has_services", [False, True])
def test_top_ups_count_only_as_the_import_credits_them(hall, has_services):
    if has_services:
        hall.service(CY, XIA, 0)
        hall.recharge(CY, 0, 5000)
    hall.credit(ANN, XIA, 30, Decimal("1500.10"))
    hall.credit(ANN, XIA, 0, Decimal("0.20"))
    hall.credit(ANN, XIA, 90, 500)
    hall.credit(BO, YAN, 60, None)
    hall.credit(None, YAN, 0, 500)
    hall.build()

    rows = hall.scores(RELATION)
    if has_services:
        assert_row(rows.pop((CY, XIA)), ml_raw=0, ml_score=0, rs_score=5)
    assert rows.keys() == {(ANN, XIA), (BO, YAN)}
    ann = 0.5 * log(1 + 1500.1 / 500) + log(1 + 0.2 / 500)
    assert_row(rows[ANN, XIA], ml_allocated_amount=Decimal("1500.30"), ml_raw=ann, ml_score=10)
    assert_row(rows[ANN, XIA], ml_order_count=2, session_count=0, days_since_last_session=None)
    assert_row(rows[ANN, XIA], rs_score=0, os_share=None, os_rank=None, os_label="POOL", os_score=0)
    assert_row(rows[BO, YAN], ml_order_count=1, ml_allocated_amount=0, ml_raw=0.25 * log(2))


def test_no_members_give_no_rows(hall):
    assert [tally.rows_written for tally in hall.build().values()] == [0] * len(TABLES)


def test_another_hall_changes_nothing_and_a_lone_member_scores_five(hall):
    hall.add_one_of_each()
    hall.build()
    before = hall.everything()

    hall.load(one_day(DAY), OTHER_HALL)
    hall.add_one_of_each(site_id=OTHER_HALL)
    hall.visits(ANN, 20, amount=9000, site_id=OTHER_HALL)
    hall.service(ANN, YAN, 0, site_id=OTHER_HALL)
    hall.build()

    assert {key: row for key, row in hall.everything().items() if key[1] == HALL} == before
    assert hall.scores(WBI, site_id=OTHER_HALL)[ANN]["idle_days"] == 20
    assert hall.scores(WBI)[ANN]["wbi_score"] == hall.scores(NCI)[BO]["nci_score"] == 5


def test_nothing_looks_ahead(hall):
    hall.add_one_of_each()
    hall.service(ANN, XIA, 0, at=31)
    hall.build()
    before = hall.everything()

    hall.load(one_day(ago(-1)))
    for member in (ANN, BO, CY):
        hall.visits(member, -1, amount=500)
        hall.recharge(member, -1, 500)
        hall.balance_change(member, -1, 500)
        hall.service(member, XIA, -1, at=8)
        hall.credit(member, XIA, -1, 500)
    hall.rig.build(*TABLES, days=ALL_DAYS)

    assert {key: row for key, row in hall.everything().items() if key[2] == DAY} == before
    assert hall.scores(NCI, ago(-1)).keys() == {ANN, BO, CY}


def test_a_late_record_reaches_the_days_after_it(hall):
    hall.add_one_of_each()
    hall.build()
    late_records = [
        (lambda: hall.visits(BO, 400), NCI, BO, "age_days", 400),
        (lambda: hall.recharge(BO, 7, 100), NCI, BO, "recharge_part", 0.5),
        (lambda: hall.balance_change(BO, 400, 70), NCI, BO, "balance", 70),
        (lambda: hall.service(ANN, XIA, 50), RELATION, (ANN, XIA), "session_count", 2),
        (lambda: hall.credit(ANN, XIA, 80, 1), RELATION, (ANN, XIA), "ml_order_count", 1),
    ]
    for add, table, key, column, expected in late_records:
        add()
        hall.build()
        assert hall.scores(table)[key][column] == expected


def test_a_parameter_reaches_only_its_hall_and_days(hall):
    for site_id in (HALL, OTHER_HALL):
        hall.load(DayRange(ago(3), DAY), site_id)
        hall.add_one_of_each(site_id=site_id)
    hall.build()
    before = hall.everything()

    covered = DayRange(ago(2), ago(1))
    hall.override("activity_lookback_days", 61, covered)
    hall.override("value_spend_base", 100, covered)
    hall.override("rs_lookback_days", 8, covered)
    hall.build()

    after = hall.everything()
    changed = {key[:3] for key in before | after if before.get(key) != after.get(key)}
    assert changed == {(table, HALL, day) for table in SCORES for day in covered}
    assert_row(hall.scores(WBI, ago(1))[ANN], value_part=log(1 + 300 / 100))
    assert hall.scores(RELATION, ago(1)) == {}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("update {} set value = 0 where name = 'rs_half_life_days'", "rs_half_life_days"),
        ("update {} set value = 1e30 where name = 'rs_lookback_days'", "rs_lookback_days"),
        ("delete from {} where name = 'activity_lookback_days'", "activity_lookback_days"),
        ("update {} set effective_to = '2026-03-30'", "missing"),
    ],
)
def test_a_bad_parameter_fails_the_build_and_keeps_the_old_scores(hall, change, named):
    hall.add_one_of_each()
    hall.build()
    before = [hall.scores(table) for table in SCORES]

    hall.rig.connection.execute(change.format("billiards_dws.cfg_index_parameters"))
    ledger.note_change(hall.rig.connection, "cfg_index_parameters", [one_day(DAY)])
    hall.rig.build("dws_member_activity")
    for table in SCORES:
        with pytest.raises(EtlError, match=f"^{table}: .*hall {HALL} on {DAY}.*{named}"):
            hall.rig.build(table)
    assert [hall.scores(table) for table in SCORES] == before


def test_only_month_ends_and_the_last_35_days_hold_rows(hall):
    def assert_days_held(*days):
        hall.build()
        held = {(key[0], key[2]) for key in hall.everything()}
        assert held == {(table, day) for table in TABLES for day in days}

    hall.visits(ANN, *range(0, 200, 10))
    hall.visits(BO, 80, 30)
    hall.service(ANN, XIA, 80)
    hall.service(ANN, XIA, 30)
    hall.load(DayRange(date(2026, 1, 20), DAY))
    assert_days_held(date(2026, 1, 31), *DayRange(date(2026, 2, 25), DAY))

    hall.load(DayRange(date(2026, 4, 1), date(2026, 4, 6)))
    recent = DayRange(date(2026, 3, 3), date(2026, 4, 6))
    assert_days_held(date(2026, 1, 31), date(2026, 2, 28), *recent)
