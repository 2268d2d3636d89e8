"""The hall that each format's fixture holds. Earlier releases run this too, so it uses little."""

from datetime import date, datetime
from decimal import Decimal

from etl_assets.days import DayRange
from etl_assets.simulator import MISSING, SMALL, Simulator

DAYS = DayRange(date(2026, 2, 27), date(2026, 3, 2))
PAYMENTS = "payment_transactions"
EXPENSES = "日期,类别,金额\n2026-02-28,房租,1200.50\n2026-03-01,水电,88.05\n"


def new_hall():
    return Simulator(DAYS.first, datetime(2026, 3, 3, 8), size=SMALL)


def edit(hall):
    """An edited, a deleted and an unreadable payment, and a renamed member."""
    edited, deleted, unreadable, *_ = (record["id"] for record in hall.records(PAYMENTS))
    hall.change(PAYMENTS, edited, pay_amount=Decimal("12.34"))
    hall.delete(PAYMENTS, deleted)
    hall.change(PAYMENTS, unreadable, pay_amount=MISSING)
    hall.change("member_profiles", hall.records("member_profiles")[0]["id"], nickname="改名")
