"""How big a simulated tenant is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """Counts are per hall, except `members`, which the tenant has on the first day."""

    bills_per_day: int = 150
    tables: int = 70
    assistants: int = 70
    products: int = 160
    members: int = 2000
    new_members_per_day: float = 1.0
    recharges_per_day: float = 6.0
    # Makes refunds, voided services and other oddities this many times as likely.
    oddity_boost: int = 1


FULL = Size()
SMALL = Size(
    bills_per_day=12,
    tables=8,
    assistants=6,
    products=12,
    members=30,
    new_members_per_day=1.0,
    recharges_per_day=2.0,
    oddity_boost=10,
)
