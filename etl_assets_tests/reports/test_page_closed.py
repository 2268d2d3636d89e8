"""The page of a month whose wages were paid, and of the month after."""

from datetime import date

from etl_assets.days import DayRange
from etl_assets.payroll.closing import close_month
from etl_assets_tests.payroll.month_end import STAFF
from etl_assets_tests.reports.page_halls import (
    FEBRUARY,
    MARCH,
    figure,
    notice,
    project,
    tabs,
    texts,
)
from etl_assets_tests.sql.payroll_hall import (
    PRICE_HEADER,
    SERVICES,
    TIER_HEADER,
    PayrollHall,
    before_opening,
)


def test_a_closed_month_says_what_was_paid_and_the_next_carries_the_difference(make_rig):
    rig = make_rig(before_opening(), history_start=FEBRUARY)
    rig.seed("cfg_performance_tier", TIER_HEADER, "Flat,0,,20,0.4,4,,2000-01-01,")
    rig.seed("cfg_assistant_level_price", PRICE_HEADER, "10,初级,100,190,,2000-01-01,")
    hall, day = PayrollHall(rig), date(2026, 2, 10)
    hall.serve(1, day, 10)
    mistake = hall.serve(1, day, 2)
    hall.serve(1, MARCH, 1)
    hall.serve(2, MARCH, 5)
    rig.load(STAFF, days=DayRange(day, day))
    hall.run()
    close_month(rig.connection, project(rig), FEBRUARY)
    rig.sim.change(SERVICES, mistake, is_trash=1)
    hall.run(DayRange(day, day))

    [february], [march] = (tabs(rig, month).values() for month in (FEBRUARY, MARCH))
    assert notice(february, "closed") and notice(march, "final")
    assert figure(february, "paid") == 12 * 80
    assert texts(february, "tr[@data-assistant]/td") == ["12.0", "0.0", "12.0", "Flat", "960.00"]
    assert figure(february, "operating_profit") == -10 * 80
    assert "changed to 800.00" in texts(february, "*[@data-changed]")[0]
    lines = ("pay_for_month", "correction_amount", "debt_change", "to_pay")
    assert [figure(march, line) for line in lines] == [6 * 80, -2 * 80, 80, 5 * 80]
    assert "owes 80.00" in texts(march, "td[@data-pay]")[1]
