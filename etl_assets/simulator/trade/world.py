"""What all parts of the history share: the store, chance, ids and the queue of coming events."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from random import Random

from ..size import Size
from ..store import Store

_FIRST_ID = 2_800_000_000_000_000
# Lifts an id above 2**53, where a reader that goes through floats corrupts it.
BEYOND_FLOATS = 6_300_000_000_000_000


class World:
    def __init__(self, seed: int, size: Size, opening: int) -> None:
        self.size = size
        self.opening = opening
        self.now = opening
        self.store = Store()
        self.random = Random(seed)
        self._ids = count(_FIRST_ID + 1, 4098)
        self._events: list[tuple[int, int, Callable[[], None]]] = []
        self._event_numbers = count()
        self._countdowns: dict[str, int] = {}

    def new_id(self) -> int:
        """Ids rise within any one second, so time and id together give the order of events."""
        return next(self._ids) + (BEYOND_FLOATS if self.now % 5 == 1 else 0)

    def new_master_id(self) -> int:
        return next(self._ids) + (BEYOND_FLOATS if self.chance(0.2) else 0)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        return low + int(self.random.random() * (high - low + 1))

    def count_around(self, mean: float) -> int:
        return int(mean * self.random.uniform(0.85, 1.15) + self.random.random())

    def oddity(self, name: str, *, one_in: int) -> bool:
        """True about once in so many calls. Gaps are bounded, so short histories have each."""
        left = self._countdowns.get(name)
        if not left:
            mean_gap = max(3, one_in // self.size.oddity_boost)
            left = self.between(1, mean_gap if left is None else 2 * mean_gap - 1)
        self._countdowns[name] = left - 1
        return left == 1

    def schedule(self, at: int, event: Callable[[], None]) -> None:
        heappush(self._events, (at, next(self._event_numbers), event))

    def run_until(self, limit: int) -> None:
        """Events run in time order over all halls, which is what chains balances and stock."""
        while self._events and self._events[0][0] <= limit:
            self.now, _, event = heappop(self._events)
            event()
