"""How many requests a load makes, and how well it uses a rate limit."""

import math
import sys
from bisect import bisect_left
from datetime import timedelta

from stopwatch import ETL, Stopwatch, simulated_warehouse

from etl_assets.days import DayRange
from etl_assets.simulator import Simulator
from etl_assets.simulator.tickets import TICKETS
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import BILLS, OdsTable

PAGE_SIZE = 100
LATENCY = 0.1
DAYS = 551
# A limit, and the days to load. A short load has short listings, and so more pauses between them.
RATE_TRIALS = ((10, 62), (30, 62), (30, 550))


def fewest_requests(simulator: Simulator, days: DayRange, *, with_tickets: bool) -> int:
    """Full pages, one window for all the days, and nothing asked for twice."""

    def pages(records: int) -> int:
        return max(math.ceil(records / PAGE_SIZE), 1)

    total = 0
    for table in load_catalog().of(OdsTable).values():
        name = BILLS if table.is_tickets else table.name
        each_day = [len(simulator.records(name, day=day)) for day in days]
        total += {
            "snapshot": pages(each_day[0]),
            "windowed": pages(sum(each_day)),
            "per_day": sum(map(pages, each_day)),
            "per_bill": sum(each_day) * with_tickets,
        }[table.shape]
    return total


def count_requests(watch: Stopwatch) -> None:
    first, last = watch.days.first, watch.days.last
    for label, days, with_tickets in (
        (f"{DAYS - 1} days", DayRange(first, last - timedelta(1)), True),
        ("One new day", DayRange(last, last), True),
        ("All of them again, unchanged", watch.days, False),
    ):
        command = [ETL, "run", "--layer", "ods", "--start", days.first, "--end", days.last]
        made = watch.run(command, DISABLED_TABLES="").requests
        # Tickets go last, and no run makes as many other requests as the log forgets at once.
        if watch.simulator.requests[0].entity == TICKETS:
            sys.exit("There were more requests than the simulator's log holds.")
        fewest = fewest_requests(watch.simulator, days, with_tickets=with_tickets)
        print(f"{label:<32}{made:7} requests{fewest:7} at the fewest{made / fewest - 1:+8.1%}")


def time_requests(watch: Stopwatch, limit: int, days: int) -> None:
    """From the first request to the last, so the pauses between tables count against it."""
    watch.simulator.behaviour.latency = LATENCY
    command = [ETL, "run", "--layer", "ods", "--start", watch.days.last - timedelta(days - 1)]
    watch.run(command, API_RATE_LIMIT=str(limit))
    times = sorted(request.time for request in watch.simulator.requests)
    rate = (len(times) - 1) / (times[-1] - times[0])
    busiest = max(bisect_left(times, time + 1) - at for at, time in enumerate(times))
    print(f"{days} days at {limit} a second: {rate / limit:.1%} used, at most {busiest} in any one")


if __name__ == "__main__":
    with simulated_warehouse(DAYS) as watch:
        count_requests(watch)
        for limit, days in RATE_TRIALS:
            time_requests(watch, limit, days)
