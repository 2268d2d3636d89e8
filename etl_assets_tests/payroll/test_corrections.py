"""Whatever changes after closing is paid exactly once."""

from collections import Counter
from datetime import datetime, time
from decimal import Decimal
from random import Random

import pytest

from etl_assets.days import DayRange, month_end
from etl_assets.payroll.corrections import UnpaidCorrections, unpaid_corrections
from etl_assets_tests.payroll.month_end import JUNE, MAY
from etl_assets_tests.sql import payroll_oracle as oracle
from etl_assets_tests.sql.payroll_hall import APRIL, HOUR, MARCH, SERVICES, assert_has

MONTHS = (MARCH, APRIL, MAY)
ASSISTANTS = range(1, 6)


def test_a_change_that_reverts_is_carried_only_if_a_payslip_closed_in_between(hall):
    def credit(hours):
        hall.rig.sim.change(SERVICES, service, income_seconds=hours * HOUR)
        hall.catch_up()

    service = hall.serve(1, MARCH, 10)
    hall.serve(2, APRIL, 1)
    hall.run()
    hall.close(MARCH)

    credit(12)
    credit(10)
    assert unpaid_corrections(hall.rig.connection) == []
    assert hall.slips(APRIL).keys() == {2}

    credit(13)
    alert = UnpaidCorrections(hall.rig.site_id, MARCH, 1, Decimal(210), 0)
    assert unpaid_corrections(hall.rig.connection) == [alert]
    assert_has(hall.slips(APRIL)[1], gross_salary=0, total_pay=210, hours_rank=None)
    hall.close(APRIL)
    assert unpaid_corrections(hall.rig.connection) == []

    credit(10)
    hall.close(MAY)
    assert [hall.paid(month)[1] for month in MONTHS] == [1700, 210, -210]
    hall.rig.build()
    profit = "select stat_month, gross_salary from billiards_dws.dws_finance_monthly_profit"
    assert dict(hall.rig.connection.execute(profit)) == {MARCH: 1700, APRIL: 1070, MAY: 0}


def test_an_overpayment_larger_than_the_next_pay_is_taken_from_the_pay_after(hall):
    stays, leaves = (hall.serve(who, MARCH, 40) for who in (1, 2))
    hall.serve(3, MARCH, 50)
    for month, hours in ((APRIL, 1), (MAY, 2), (JUNE, 30)):
        hall.serve(1, month, hours)
    hall.run(DayRange(MARCH, month_end(JUNE)))
    hall.close(MARCH)
    for service in (stays, leaves):
        hall.rig.sim.change(SERVICES, service, is_trash=1)
    hall.catch_up()

    hall.close(APRIL)
    assert hall.paid(APRIL) == {1: 1070 - 3400, 2: -3400}
    assert hall.paid(APRIL, "net_pay") == {1: 0, 2: 0}
    hall.close(MAY)
    assert hall.paid(MAY, "net_pay") == {1: 0}

    # The one who left had earned March's pay after all, and must not be handed it twice.
    hall.rig.sim.change(SERVICES, leaves, is_trash=0)
    hall.catch_up()
    hall.close(JUNE)
    assert hall.paid(JUNE) == {1: 3100, 2: 3400}
    assert hall.paid(JUNE, "net_pay") == {1: 1070 + 1140 + 3100 - 3400, 2: 0}


def test_pay_that_can_no_longer_be_known_is_held_and_delays_no_wages(hall):
    only_service = hall.serve(1, MARCH, 10)
    hall.serve(1, APRIL, 1)
    hall.run()
    hall.close(MARCH)

    hall.rig.sim.change(SERVICES, only_service, site_assistant_id="someone")
    hall.catch_up()
    assert unpaid_corrections(hall.rig.connection)[0].held_count == 1
    hall.close(APRIL)
    assert hall.paid(APRIL) == {1: 1070}

    hall.rig.sim.change(SERVICES, only_service, site_assistant_id=2)
    hall.adopt("cfg_assistant_level_price", ",false,", ",true,")
    hall.catch_up()
    assert hall.unpaid()[MARCH, 2] is None

    hall.adopt("cfg_assistant_level_price")
    hall.build()
    hall.close(MAY)
    assert hall.paid(MAY) == {1: -1700, 2: 1700}


class Life:
    """Random events at a hall, with its own record of what the warehouse should make of them."""

    def __init__(self, hall, seed, monkeypatch):
        self.hall, self.random, self.monkeypatch = hall, Random(seed), monkeypatch
        self.closed, self.fines, self.unpriced = [], {}, {}
        self.services = [self.hall.serve(who, month, 40) for who in (1, 2, 3) for month in MONTHS]
        # One in each month is never touched, since an empty reply would delete nothing.
        for month in MONTHS:
            hall.serve(1, month, 70)
        for who in ASSISTANTS:
            hall.hire(who, f"No. {who}", f"A{who}")

    def day(self):
        return self.random.choice(self.closed * 2 + list(MONTHS)).replace(day=2)

    def add(self):
        who, seconds = self.random.choice(ASSISTANTS), self.random.randrange(130 * HOUR)
        is_bonus = self.random.random() < 0.3
        self.services.append(self.hall.serve(who, self.day(), seconds=seconds, bonus=is_bonus))

    def edit(self):
        edits = {
            "is_trash": self.random.randrange(2),
            "income_seconds": self.random.randrange(90 * HOUR),
            "site_assistant_id": self.random.choice(ASSISTANTS),
            "assistant_level": self.random.choice((10, 20, 30)),
            "create_time": datetime.combine(self.day(), time(20)),
        }
        chosen = dict(self.random.sample(sorted(edits.items()), 2))
        self.hall.rig.sim.change(SERVICES, self.random.choice(self.services), **chosen)

    def delete(self):
        service = self.services.pop(self.random.randrange(len(self.services)))
        self.hall.rig.sim.delete(SERVICES, service)

    def fine(self):
        who, day = self.random.choice(ASSISTANTS), self.day()
        amount = Decimal(self.random.randrange(1, 50000)) / 100
        rows = (("date", "assistant", "type", "amount"), (day, f"A{who}", "fine", amount))
        import_id = self.hall.import_file("assistant_adjustments", "fines.csv", *rows)
        self.fines[import_id] = (day.replace(day=1), who, amount)

    def undo(self):
        if self.fines:
            self.hall.undo(self.fines.popitem()[0])

    def reprice(self):
        price = self.random.randrange(90, 105)
        self.hall.adopt("cfg_assistant_level_price", ",98,", f",{price},")
        self.monkeypatch.setitem(oracle.BASE_PRICES, 10, price)

    def withhold_or_release(self):
        if self.unpriced:
            self.hall.rig.sim.change(SERVICES, self.unpriced.popitem()[1], assistant_level=10)
        elif self.closed:
            month, who = self.random.choice(self.closed), self.random.choice(ASSISTANTS)
            self.unpriced[month, who] = self.hall.serve(who, month, 3, level=50)

    def earned(self):
        records = [
            record | {"assistant_level": 10} if record["assistant_level"] == 50 else record
            for record in self.hall.rig.sim.records(SERVICES)
        ]
        slips = oracle.payslips(records).items()
        earned = Counter({(month, who): slip["gross_salary"] for (_, who, month), slip in slips})
        for month, who, amount in self.fines.values():
            earned[month, who] -= amount
        return earned

    def assert_settled(self):
        earned, unpaid = self.earned(), self.hall.unpaid()
        held = {key for key, amount in unpaid.items() if amount is None}
        assert held == self.unpriced.keys()
        due = (*MONTHS, JUNE)[len(self.closed)]
        paid, to_pay = [self.hall.paid(month) for month in self.closed], self.hall.slips(due)
        for who in set(ASSISTANTS) - {who for _, who in held}:
            owing = sum(unpaid.get((month, who), 0) for month in self.closed)
            total_paid = sum(payroll.get(who, 0) for payroll in paid)
            assert total_paid + owing == sum(earned[month, who] for month in self.closed)
            if due in MONTHS:
                assert to_pay.get(who, {"total_pay": 0})["total_pay"] == earned[due, who] + owing


@pytest.mark.parametrize("seed", [1, 2])
def test_what_was_paid_and_is_unpaid_always_equals_what_was_earned(hall, seed, monkeypatch):
    life = Life(hall, seed, monkeypatch)
    events = [life.add, life.edit, life.delete, life.fine, life.undo, life.reprice]
    events += [life.add, life.edit, life.fine, life.withhold_or_release]
    hall.run()
    hall.load_names()

    for month in MONTHS:
        hall.close(month)
        life.closed.append(month)
        assert not any(hall.unpaid().values())
        life.assert_settled()
        life.random.shuffle(events)
        for some in (events[:3], events[3:6], events[6:]):
            for event in some:
                event()
            hall.catch_up()
            life.assert_settled()

    assert any(hall.paid(MAY, "correction_amount").values())
    hall.rig.build()
    hall.rig.assert_equals_a_rebuild()
