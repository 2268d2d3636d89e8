"""Two simulated halls that trade, edit and delete between faults, and what their days come to."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from etl_assets.days import DayRange
from etl_assets_tests.mischief import Mischief

BILLS, PAYMENTS = "settlement_records", "payment_transactions"
# Across the end of a month, so that a table is read and committed in two windows.
FIRST_DAY = date(2026, 2, 27)
OPENING_CLOCK = datetime(2026, 3, 1, 23)


class Hall(Mischief):
    def __init__(self, simulator):
        super().__init__(simulator, None, [])
        self.clock = OPENING_CLOCK

    @property
    def span(self):
        return DayRange(FIRST_DAY, (self.clock - timedelta(hours=8)).date())

    def carry_on(self, rng):
        self.rng = rng
        self.clock += timedelta(minutes=rng.randint(30, 240))
        self.sim.set_clock(self.clock)
        self.days = list(self.span)[:-1]
        for _ in range(8):
            self.edit_something()
        self.correct_a_bill_and_a_payment()

    def correct_a_bill_and_a_payment(self):
        for name in (BILLS, PAYMENTS):
            self.change(name, self.sim.key_of(name, self.rng.choice(self.sim.records(name))))

    def move(self, name, key, day):
        """Only within a month. Between two windows' commits, a day could rightly be in neither
        of the states that the reader knows."""
        for other in self.span:
            keys = (self.sim.key_of(name, record) for record in self.sim.records(name, day=other))
            if other.month == day.month and key in keys:
                super().move(name, key, day)
                return

    def totals(self):
        """A count and a sum for each of the reader's subjects, halls and days."""
        found = {}
        for site_id in self.sim.site_ids:
            for day in self.span:
                for name, field in ((BILLS, "tableChargeMoney"), (PAYMENTS, "pay_amount")):
                    records = self.sim.records(name, site_id, day)
                    amounts = [Decimal(str(r[field])) for r in records if not r.get("is_delete")]
                    found[name, site_id, day] = (len(amounts), sum(amounts))
                books = self.sim.daily_finance(site_id, day)
                found["sales", site_id, day] = (books["order_count"], books["gross_amount"])
        return found
