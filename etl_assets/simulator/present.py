"""The tenant as it stands at the clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from threading import RLock

from .entity import Entity
from .layout import Record
from .snapshot_entities import SNAPSHOTS
from .store import Row, record_of
from .tickets import TICKETS, ticket_of
from .times import DAY, DAY_START_HOUR, SHANGHAI, seconds_of, start_of
from .trade.tenant import Tenant
from .windowed_entities import BILLS, STOCK_REPORT, WINDOWED

ENTITIES = {entity.name: entity for entity in (*WINDOWED, *SNAPSHOTS)}


class Present:
    def __init__(self, tenant: Tenant, now: datetime | None) -> None:
        self.tenant = tenant
        self._lock = RLock()
        self.set_clock(now)

    def set_clock(self, now: datetime | None) -> None:
        with self._lock:
            self._fixed_clock = now
            self._catch_up()

    def _catch_up(self) -> int:
        clock = seconds_of(self._fixed_clock or datetime.now(SHANGHAI))
        self.tenant.trade_until(clock)
        return clock

    @contextmanager
    def held(self) -> Iterator[int]:
        """Keep other threads from the records, and give the clock."""
        with self._lock:
            yield self._catch_up()

    def rows(
        self, entity: Entity, site_id: int | None, first: int, last: int, clock: int
    ) -> list[Row]:
        if entity is not STOCK_REPORT:
            return self.tenant.store.between(entity, site_id, first, min(last, clock))
        halls = [hall for hall in self.tenant.halls.values() if site_id in (None, hall.id)]
        return [row for hall in halls for row in hall.stockroom.report(first, last + 1, clock)]

    def records(
        self, name: str, site_id: int | None, day: date | None, hour: int = DAY_START_HOUR
    ) -> list[Record]:
        entity = BILLS if name == TICKETS else ENTITIES[name]
        with self.held() as clock:
            first, last = 0, clock
            if day and entity.window:
                first = start_of(day, hour)
                last = first + DAY - 1
            rows = self.rows(entity, site_id, first, last, clock)
            if name == TICKETS:
                return [ticket_of(self.tenant, row, clock) for row in rows]
            return [record_of(entity, row, clock) for row in rows]
