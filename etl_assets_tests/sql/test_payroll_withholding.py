"""Pay that cannot be known is withheld, and doubt about others' pay is shown."""

from datetime import date

import pytest

from etl_assets.days import DayRange
from etl_assets_tests.sql.payroll_hall import (
    APRIL,
    FEBRUARY,
    MARCH,
    SERVICES,
    PayrollHall,
    assert_has,
    before_opening,
)

NO_PAY = dict.fromkeys(
    ("base_pay", "bonus_pay", "course_pay", "sprint_bonus", "top_rank_bonus", "gross_salary")
)
WITHHELD_IN_FEBRUARY = {("nothing_is_withheld", FEBRUARY, "failed")}


@pytest.fixture
def hall(make_rig):
    rig = make_rig(before_opening(halls=2))
    rig.seed_example()
    return PayrollHall(rig)


def test_without_pay_rules_every_payslip_is_withheld(make_rig):
    hall = PayrollHall(make_rig(before_opening()))
    hall.serve(1, FEBRUARY, 2)
    hall.run()

    reason = "no tier in cfg_performance_tier; no price in cfg_assistant_level_price for level 10"
    assert_has(hall.slips(FEBRUARY)[1], base_hours=2, withheld_reason=reason, **NO_PAY)
    assert hall.findings() == WITHHELD_IN_FEBRUARY

    hall.rig.seed_example()
    hall.rig.build()

    assert_has(hall.slips(FEBRUARY)[1], gross_salary=160, withheld_reason=None)
    assert hall.findings() == set()


@pytest.mark.parametrize(
    ("field", "bad", "good", "reason"),
    [
        ("assistant_level", 50, 10, "no price in cfg_assistant_level_price for level 50"),
        ("skill_name", "花式课", "基础课", "a skill is not in cfg_skill_type"),
        ("is_trash", 9, 0, "an is_trash is not in cfg_source_code"),
        ("income_seconds", "an hour", 3600, "a service is set aside"),
    ],
)
def test_one_doubtful_service_withholds_that_payslip_until_it_is_put_right(
    hall, field, bad, good, reason
):
    hall.serve(1, FEBRUARY, 2)
    hall.serve(1, MARCH, 2)
    hall.serve(2, FEBRUARY, 2)
    doubtful = [hall.serve(assistant, FEBRUARY, 1, **{field: bad}) for assistant in (1, 3)]
    hall.run()

    for assistant in (1, 3):
        assert_has(hall.slips(FEBRUARY)[assistant], withheld_reason=reason, **NO_PAY)
    assert_has(hall.slips(FEBRUARY)[2], gross_salary=160)
    assert_has(hall.slips(MARCH)[1], gross_salary=1140)
    assert hall.findings() == WITHHELD_IN_FEBRUARY

    hall.rig.sim.change(SERVICES, doubtful[0], **{field: good})
    hall.rig.sim.delete(SERVICES, doubtful[1])
    hall.run()

    assert hall.column("gross_salary", FEBRUARY) == {1: 240, 2: 160}
    assert hall.findings() == set()


def test_what_is_known_to_earn_nothing_withholds_nothing(hall):
    hall.serve(1, FEBRUARY, 2)
    hall.serve(1, FEBRUARY, 1, level=50, skill_name="花式课", is_trash=1)
    hall.serve(1, FEBRUARY, income_seconds="an hour", is_delete=1)
    hall.run()

    assert hall.column("gross_salary", FEBRUARY) == {1: 160}


def test_a_service_by_an_unreadable_assistant_withholds_its_hall_and_month(hall):
    other = hall.rig.sim.site_ids[1]
    hall.serve(1, FEBRUARY, 1)
    hall.serve(2, FEBRUARY, 1)
    hall.serve(1, MARCH, 1)
    hall.serve(1, FEBRUARY, 1, site_id=other)
    hall.serve("someone", FEBRUARY, 1)
    hall.run()

    assert hall.column("gross_salary", FEBRUARY) == {1: None, 2: None}
    assert hall.column("gross_salary", MARCH) == {1: 1070}
    assert hall.column("gross_salary", FEBRUARY, other) == {1: 80}


def test_a_service_with_an_unreadable_time_withholds_each_month_that_it_may_be_from(hall):
    for month in (FEBRUARY, MARCH, APRIL):
        hall.serve(1, month, 1)
    hall.run(DayRange(FEBRUARY, APRIL))
    undated = hall.serve(1, date(2026, 2, 28), 1)
    hall.rig.sim.change(SERVICES, undated, create_time="last night")
    hall.rig.sim.behaviour.window = "ignored"
    hall.run(DayRange(date(2026, 2, 28), MARCH))

    pay = [hall.slips(month)[1]["gross_salary"] for month in (FEBRUARY, MARCH, APRIL)]
    assert pay == [None, None, 1070]
    hall.rig.assert_equals_a_rebuild()


@pytest.mark.parametrize(
    ("doubtful", "in_doubt"),
    [
        pytest.param({"hours": 20, "is_trash": 9}, {3}, id="may pass third and tie with second"),
        pytest.param({"hours": 10, "is_trash": 9}, set(), id="may at most tie with third"),
        pytest.param({"hours": 21, "ledger_amount": "?"}, {2, 3}, id="set aside, time known"),
        pytest.param({"income_seconds": "?"}, {1, 2, 3}, id="set aside, time unknown"),
    ],
)
def test_rank_bonuses_that_uncertain_time_could_change_are_flagged(hall, doubtful, in_doubt):
    for assistant, hours in {1: 40, 2: 30, 3: 20, 4: 15, 5: 10}.items():
        hall.serve(assistant, MARCH, hours)
    hall.serve(5, MARCH, **doubtful)
    hall.run()

    flags = hall.column("is_rank_bonus_in_doubt", MARCH)
    assert {assistant for assistant, flag in flags.items() if flag} == in_doubt
    assert hall.column("top_rank_bonus", MARCH) == {1: 1000, 2: 600, 3: 400, 4: 0, 5: None}
    assert (("rank_bonus_is_certain", MARCH, "failed") in hall.findings()) == bool(in_doubt)


def test_time_with_an_unknown_skill_or_price_still_takes_its_rank(hall):
    hall.serve(1, MARCH, 10)
    hall.serve(2, MARCH, 20, skill_name="花式课")
    hall.serve(3, MARCH, 30, level=50)
    hall.run()

    assert_has(hall.slips(MARCH)[1], top_rank_bonus=400, is_rank_bonus_in_doubt=False)
