"""A tenant whose halls trade day after day, as far as anyone has looked."""

from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import accumulate

from ..size import Size
from ..times import DAY, HOUR, MINUTE, date_of, start_of
from .goods import write_catalogue
from .hall import Hall
from .members import Membership
from .sale import LONGEST_PLAY, Sale, TicketLines
from .till import Till
from .world import World

_TRADE_BY_WEEKDAY = (0.85, 0.85, 0.9, 0.95, 1.1, 1.2, 1.15)
# From 08:00 round to 07:00.
_TRADE_BY_HOUR = list(
    accumulate((1, 1, 2, 3, 5, 7, 9, 10, 11, 12, 13, 16, 20, 22, 22, 20, 16, 12, 8, 5, 3, 2, 1, 1))
)


class Tenant:
    def __init__(self, first_day: date, seed: int, halls: int, size: Size) -> None:
        self._world = world = World(seed, size, start_of(first_day))
        self.store = world.store
        articles = write_catalogue(world)
        built = [Hall(world, number, articles) for number in range(1, halls + 1)]
        self.halls = {hall.id: hall for hall in built}
        self.ticket_lines: dict[int, TicketLines] = {}
        self._membership = Membership(world, built)
        for hall in built:
            till = Till(world, hall, self._membership)
            world.schedule(world.opening, partial(self._plan_day, hall, till))

    def trade_until(self, clock: int) -> None:
        # Looking ahead lets a table show the order that is open on it now and paid later.
        self._world.run_until(clock + LONGEST_PLAY)

    def _plan_day(self, hall: Hall, till: Till) -> None:
        world = self._world
        size = world.size
        today = date_of(world.now)
        bills = world.count_around(size.bills_per_day * _TRADE_BY_WEEKDAY[today.weekday()])
        overnight = min(bills, world.random.choice((0, 1, 1, 1, 2)))
        for _ in range(overnight):
            seconds = world.between(90, 200) * MINUTE
            paid_at = world.now + world.between(MINUTE, HOUR)
            world.schedule(paid_at, partial(self._sell, hall, till, seconds))
        self._scatter(bills - overnight, partial(self._sell, hall, till))
        self._scatter(world.count_around(size.recharges_per_day), till.top_up)
        self._scatter(world.count_around(size.new_members_per_day / len(self.halls)), till.welcome)
        self._scatter(1, till.grant_credit)
        self._scatter(1 + size.products // 80, hall.stockroom.take_stock)
        is_third_day = world.now == world.opening + 2 * DAY
        if is_third_day or (10 <= today.day <= 20 and world.chance(size.assistants / 500)):
            self._scatter(1, hall.promote_someone)
        world.schedule(world.now + DAY, partial(self._plan_day, hall, till))

    def _scatter(self, times: int, event: Callable[[], None]) -> None:
        world = self._world
        for hour in world.random.choices(range(24), cum_weights=_TRADE_BY_HOUR, k=times):
            world.schedule(world.now + hour * HOUR + world.between(1, HOUR - 1), event)

    def _sell(self, hall: Hall, till: Till, seconds: int | None = None) -> None:
        world = self._world
        sale = Sale(world, hall, self._membership, till)
        if seconds is None and world.chance(0.2):
            self.ticket_lines[sale.id] = sale.at_shop()
        else:
            seconds = seconds or world.between(30, LONGEST_PLAY // MINUTE) * MINUTE
            self.ticket_lines[sale.id] = sale.at_table(seconds)
