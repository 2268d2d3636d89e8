"""The simulator as tests, the demo and the benchmarks drive it."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Self

from . import books
from .api import BASE_PATH, Api, Reply, Request
from .behaviour import Behaviour
from .edits import Editor, editable
from .endpoints import Endpoints
from .faults import Fault, FaultKind, Faults
from .layout import Record
from .present import ENTITIES, Present
from .server import HOST, Server
from .size import FULL, Size
from .tickets import TICKET_KEY, TICKETS
from .times import DAY_START_HOUR
from .trade.tenant import Tenant


class Simulator:
    """Serves while its `with` block lasts. Entering it again serves on the same port.

    `now` is naive Shanghai time; None follows the real clock.
    """

    def __init__(
        self,
        first_day: date,
        now: datetime | None = None,
        *,
        seed: int = 1,
        halls: int = 1,
        size: Size = FULL,
        port: int = 0,
        keep_requests: bool = True,
    ) -> None:
        if min(halls, size.tables, size.assistants, size.products) < 1:
            raise ValueError("a tenant needs a hall, with a table, an assistant and a product")
        self._present = Present(Tenant(first_day, seed, halls, size), now)
        self._editor = Editor(self._present)
        self._faults = Faults()
        endpoints = Endpoints(self._present, self._editor, self._faults)
        self._api = Api(endpoints, self._faults, seed, keep_requests=keep_requests)
        self._prepared: dict[datetime, dict[tuple[str, bytes], Reply]] = {}
        self._port = port
        self._server: Server | None = None
        self.token = self._api.token
        self.site_ids = list(self._present.tenant.halls)

    def __enter__(self) -> Self:
        if self._server:
            raise RuntimeError("the simulator is already serving")
        self._server = Server(self._api, self._port)
        self._port = self._server.port
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    @property
    def url(self) -> str:
        if not self._port:
            raise RuntimeError("the simulator has no port until its `with` block is entered")
        return f"http://{HOST}:{self._port}{BASE_PATH}"

    @property
    def behaviour(self) -> Behaviour:
        return self._api.behaviour

    @behaviour.setter
    def behaviour(self, behaviour: Behaviour) -> None:
        self._api.behaviour = behaviour

    @property
    def requests(self) -> list[Request]:
        """The latest requests, oldest first. The list is the log itself, so it can be cleared."""
        return self._api.requests

    def set_clock(self, now: datetime | None) -> None:
        self._present.set_clock(now)

    def stand_still(self, now: datetime) -> None:
        """Set the clock, and work out each reply at it only once. Edits then go unseen."""
        self.set_clock(now)
        self._api.prepared = self._prepared.setdefault(now, {})

    def records(
        self, entity: str, site_id: int | None = None, day: date | None = None
    ) -> list[Record]:
        """The records now served, unwrapped and oldest first. Snapshots take no notice of `day`."""
        return self._present.records(entity, site_id, day)

    def key_of(self, entity: str, record: Record) -> int:
        return int(record[TICKET_KEY if entity == TICKETS else ENTITIES[entity].key])

    def change(self, entity: str, key: int, /, **fields: Any) -> None:
        """Set fields to anything at all. `key` still names the record if its id is changed."""
        self._editor.change(editable(entity), key, fields)

    def move(self, entity: str, key: int, to: datetime) -> None:
        """Set the record's own time, and shift its other times by as much."""
        self._editor.move(editable(entity), key, to)

    def delete(self, entity: str, key: int) -> None:
        self._editor.delete(editable(entity), key)

    def restore(self, entity: str, key: int) -> None:
        self._editor.restore(editable(entity), key)

    def add(self, entity: str, site_id: int | None = None, **fields: Any) -> int:
        """Add a record, at the clock unless its time is given, and return its key."""
        return self._editor.add(editable(entity), site_id, fields)

    def change_site_profile(self, site_id: int, **fields: Any) -> None:
        self._editor.change_site_profile(site_id, fields)

    def fail(
        self,
        kind: FaultKind,
        *,
        entity: str | None = None,
        times: int | None = 1,
        page: int | None = None,
        after: int = 0,
        retry_after: float | str | None = None,
    ) -> None:
        """Let `after` matching requests through, then fail `times` of them (None: all)."""
        if entity not in (None, TICKETS, *ENTITIES):
            raise ValueError(f"unknown entity {entity!r}")
        self._faults.add(Fault(kind, entity, times, page, after, retry_after))

    def clear_faults(self) -> None:
        self._faults.clear()

    def shift_between_pages(self, entity: str, after_page: int = 1) -> None:
        """Once, mid-read, delete a row just served and add a newest one, so `total` holds still."""
        self._faults.add_shift(editable(entity).name, after_page)

    def daily_finance(
        self, site_id: int, day: date, day_start_hour: int = DAY_START_HOUR
    ) -> dict[str, Decimal | int]:
        """What `dws_finance_daily_summary` should hold, with nothing imported."""
        return books.daily_finance(self._present, site_id, day, day_start_hour)
