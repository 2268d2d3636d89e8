"""A hall whose only services are those that a test writes down."""

from datetime import date, datetime, time
from decimal import Decimal

from etl_assets.days import DayRange
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import BILLS

SERVICES = "assistant_service_records"
HOUR = 3600
FEBRUARY, MARCH, APRIL = date(2026, 2, 1), date(2026, 3, 1), date(2026, 4, 1)
BOTH_MONTHS = DayRange(FEBRUARY, date(2026, 3, 31))
TIER_HEADER = (
    "tier_name,min_hours,max_hours,base_deduction,bonus_deduction_ratio,vacation_days,"
    "site_id,effective_from,effective_to"
)
PRICE_HEADER = (
    "assistant_level,level_name,base_course_price,bonus_course_price,"
    "site_id,effective_from,effective_to"
)
BONUS_HEADER = (
    "bonus_type,assistant_level,min_hours,min_bonus_hours,rank,amount,"
    "site_id,effective_from,effective_to"
)


def before_opening(halls=1):
    """Its own trade begins in May, so February to April hold nothing but what is added."""
    return Simulator(date(2026, 5, 1), datetime(2026, 5, 2, 8), size=SMALL, halls=halls)


def assert_has(row, **expected):
    """Amounts with fen are given as text."""
    wanted = {
        name: Decimal(value) if isinstance(row[name], Decimal) and value is not None else value
        for name, value in expected.items()
    }
    assert {name: row[name] for name in expected} == wanted


class PayrollHall:
    def __init__(self, rig):
        self.rig = rig

    def serve(self, assistant, day, hours=0, *, seconds=0, level=10, bonus=False, **fields):
        return self.rig.sim.add(
            SERVICES,
            **{
                "site_assistant_id": assistant,
                "create_time": datetime.combine(day, time(20)),
                "income_seconds": hours * HOUR + seconds,
                "assistant_level": level,
                "skill_name": "附加课" if bonus else "基础课",
                **fields,
            },
        )

    def run(self, days=BOTH_MONTHS):
        self.rig.load(BILLS, SERVICES, days=days)
        return self.rig.build()

    def slips(self, month, site_id=None):
        rows = self.rig.rows(
            "select * from billiards_dws.dws_assistant_salary_calc "
            "where salary_month = $1 and site_id = $2",
            month,
            site_id or self.rig.site_id,
        )
        return {row["assistant_id"]: row for row in rows}

    def column(self, name, month, site_id=None):
        return {assistant: slip[name] for assistant, slip in self.slips(month, site_id).items()}

    def findings(self):
        rows = self.rig.rows(
            "select check_name, day, status from etl_admin.check_result "
            "where table_name = 'dws_assistant_salary_calc' and status <> 'passed'"
        )
        return {tuple(row.values()) for row in rows}
