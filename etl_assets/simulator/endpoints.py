"""What each endpoint puts under `data`: windows, paging and tickets."""

from .behaviour import Behaviour
from .edits import Editor
from .entity import Entity
from .faults import Faults
from .layout import Record, to_json
from .present import Present
from .store import Row, other_time_of
from .tickets import TICKET_KEY, TICKETS, ticket_of
from .times import read_time
from .windowed_entities import BILLS, GOODS_SALES, STOCK_REPORT
from .wire import disguised, rows_json

_BAD_REQUEST = 400
_TICKET_FAILED = 1400


class RefusalError(Exception):
    """Answered with HTTP 200 and this code in the body."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _positive_integer(body: Record, name: str) -> int | None:
    value = body.get(name)
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    if value is not None and (type(value) is not int or value < 1):
        raise RefusalError(_BAD_REQUEST, f"{name} must be a positive integer")
    return value


def _window(entity: Entity, body: Record) -> tuple[int, int] | None:
    if entity.window is None or not all(body.get(name) for name in entity.window):
        return None
    start, end = (read_time(body[name]) for name in entity.window)
    if start is None or end is None:
        raise RefusalError(_BAD_REQUEST, "the window's times are unreadable")
    return start, end


def list_data(entity: Entity, behaviour: Behaviour, rows: str = "[]", total: int = 0) -> str:
    return f'{{"total":{total},{to_json(behaviour.list_key or entity.list_key)}:{rows}}}'


class Endpoints:
    def __init__(self, present: Present, editor: Editor, faults: Faults) -> None:
        self._present = present
        self._editor = editor
        self._faults = faults

    def page(self, entity: Entity, body: Record, behaviour: Behaviour) -> str:
        page = _positive_integer(body, "page") or 1
        limit = min(_positive_integer(body, "limit") or 20, behaviour.max_limit)
        with self._present.held() as clock:
            rows = self._select(entity, body, behaviour, clock)
            ordered = rows[::-1] if behaviour.newest_first else rows
            served = ordered[(page - 1) * limit : page * limit]
            text = rows_json(entity, served, self._present.tenant.halls, behaviour, clock)
            if len(rows) > page * limit and self._faults.take_shift(entity.name, page):
                self._editor.delete(entity, served[0].key)
                self._editor.add_twin(entity, rows[-1])
        return list_data(entity, behaviour, text, len(rows))

    def _select(self, entity: Entity, body: Record, behaviour: Behaviour, clock: int) -> list[Row]:
        site_id = _positive_integer(body, "siteId")
        window = _window(entity, body)
        if entity is STOCK_REPORT:
            if window is None:
                raise RefusalError(_BAD_REQUEST, "startTime and endTime are required")
            return self._present.rows(entity, site_id, window[0], window[1] - 1, clock)
        if window is None and entity is GOODS_SALES:
            return []
        if window is None or behaviour.window == "ignored":
            return self._present.rows(entity, site_id, 0, clock, clock)
        first = window[0] + (not behaviour.window_start_included)
        last = window[1] - (not behaviour.window_end_included)
        if behaviour.window == "other" and entity.other_time_field:
            rows = self._present.rows(entity, site_id, 0, clock, clock)
            return [row for row in rows if first <= other_time_of(entity, row) <= last]
        return self._present.rows(entity, site_id, first, last, clock)

    def ticket(self, body: Record, behaviour: Behaviour) -> str:
        if behaviour.tickets_failing:
            raise RefusalError(_TICKET_FAILED, "the ticket cannot be printed")
        tenant = self._present.tenant
        with self._present.held() as clock:
            bill = tenant.store.find(BILLS, _positive_integer(body, TICKET_KEY) or 0)
            if bill is None or bill.at > clock:
                raise RefusalError(_TICKET_FAILED, "no such bill")
            ticket = disguised(TICKETS, ticket_of(tenant, bill, clock), behaviour)
        return to_json({"data": ticket} if behaviour.ticket_nested else ticket)
