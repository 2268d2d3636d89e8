"""A reader beside the runs. Each day that it sees must be one that the hall really had."""

import time
from threading import Event, Thread

import psycopg

from etl_assets_tests.chaos.hall import BILLS, PAYMENTS

# The table, its subject in `Hall.totals`, and its day, count and amount.
WATCHED = {
    f"billiards_ods.{BILLS}": (BILLS, "biz_date", "count(*)", "table_charge_money"),
    f"billiards_ods.{PAYMENTS}": (PAYMENTS, "biz_date", "count(*)", "pay_amount"),
    "billiards_dwd.dwd_settlement_head": (BILLS, "biz_date", "count(*)", "table_charge_money"),
    "billiards_dwd.dwd_payment": (PAYMENTS, "biz_date", "count(*)", "pay_amount"),
    "billiards_dws.dws_order_summary": ("sales", "order_date", "count(*)", "gross_amount"),
    "billiards_dws.dws_finance_daily_summary": (
        ("sales", "stat_date", "sum(order_count)", "gross_amount")
    ),
}
LOOK = " union all ".join(
    f"select '{table}', site_id, {day}, {count}, sum({amount}) from {table}"
    + ("_current where is_delete is not true" if "_ods." in table else "")
    + f" group by site_id, {day}"
    for table, (_, day, count, amount) in WATCHED.items()
)
NOTHING = (0, 0)
PAUSE = 0.06
PAUSING = f"""
    create sequence public.writes;
    create function public.pause() returns trigger language plpgsql as $$ begin
        if current_setting('application_name') <> 'judge' then
            perform nextval('public.writes'), pg_sleep({PAUSE});
        end if;
        return null;
    end $$
"""


def slow_the_writes(connection):
    """Makes writers pause with the old rows gone and the new ones not yet in. Otherwise that
    moment is too short for a reader to see, or for a fault to hit."""
    connection.execute(PAUSING)
    for table in WATCHED:
        connection.execute(
            f"create trigger pause before insert on {table} execute function public.pause()"
        )


class Reader:
    """Reads for as long as its `with` block lasts, and connects again whenever it is cut off."""

    def __init__(self, dsn, hall):
        self._dsn, self._hall = dsn, hall
        self._states = [hall.totals()]
        self._seen = set()
        self._done = Event()
        self._thread = Thread(target=self._read)
        self._has_lasted = False
        self.looks = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def allow_the_present(self):
        self._states.append(self._hall.totals())

    def _read(self):
        while not self._done.is_set():
            try:
                with psycopg.connect(self._dsn, autocommit=True, application_name="reader") as own:
                    while not self._done.wait(PAUSE / 2):
                        self._seen.add(frozenset(own.execute(LOOK, prepare=True)))
                        self.looks += 1
            except psycopg.OperationalError:
                time.sleep(PAUSE)
        self._has_lasted = True

    def assert_saw_only_whole_days(self):
        assert self.looks and self._has_lasted, "The reader was not reading."
        for rows in self._seen:
            seen = {(table, site_id, day): tuple(total) for table, site_id, day, *total in rows}
            for table, (subject, *_) in WATCHED.items():
                for site_id in self._hall.sim.site_ids:
                    for day in self._hall.span:
                        total = seen.get((table, site_id, day), NOTHING)
                        whole = [s.get((subject, site_id, day), NOTHING) for s in self._states]
                        assert total in whole, (
                            f"The reader saw a half-written day: {table}, hall {site_id}, {day} "
                            f"came to {total}, and the hall only ever had {whole}."
                        )
