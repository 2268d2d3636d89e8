"""What closed months owe, or have overpaid, and no later payslip has carried yet."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from etl_assets.warehouse.connection import Connection


class UnpaidCorrections(NamedTuple):
    site_id: int
    # The closed month whose pay has changed.
    month: date
    # Assistants with an unpaid or a held correction.
    assistant_count: int
    # Net, in yuan, of those that are known. Negative when too much was paid.
    amount: Decimal
    # Of those assistants, the ones whose pay cannot be known now.
    held_count: int


def unpaid_corrections(connection: Connection) -> list[UnpaidCorrections]:
    rows = connection.execute("""
        select site_id, salary_month, count(*), coalesce(sum(unpaid_amount), 0), count(held_reason)
        from billiards_dws.dws_assistant_salary_correction
        where unpaid_amount is distinct from 0
        group by site_id, salary_month order by site_id, salary_month
    """)
    return [UnpaidCorrections(*row) for row in rows]
