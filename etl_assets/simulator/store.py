"""Every record of the tenant, as compact rows in time order."""

from bisect import bisect_left, insort
from collections import defaultdict
from itertools import chain
from typing import Any, NamedTuple

from .entity import Entity
from .layout import MISSING, Record
from .times import Timeline, read_time

TENANT_WIDE = 0


class Row(NamedTuple):
    """Rows sort by time, then key. `key` stays the row's handle even if an edit spoils the id."""

    at: int
    key: int
    site_id: int
    values: tuple[Any, ...]
    edits: Record | None = None


def values_of(entity: Entity, row: Row, clock: int) -> tuple[Any, ...]:
    if entity.window:
        return row.values
    return tuple(v.as_of(clock) if type(v) is Timeline else v for v in row.values)


def record_of(entity: Entity, row: Row, clock: int) -> Record:
    record = entity.layout.as_record(values_of(entity, row, clock))
    if row.edits:
        return {name: v for name, v in (record | row.edits).items() if v is not MISSING}
    return record


def other_time_of(entity: Entity, row: Row) -> int:
    field = entity.other_time_field
    if field is None:
        return row.at
    edited = read_time(row.edits.get(field)) if row.edits else None
    return edited or int(row.values[entity.layout.positions[field]])


class Store:
    def __init__(self) -> None:
        self._rows: dict[Entity, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
        self._by_key: dict[Entity, dict[int, Row]] = defaultdict(dict)

    def write(self, entity: Entity, hall_id: int, /, **fields: Any) -> Row:
        """Store a generated record: money in fen, times in seconds."""
        at = fields[entity.time_field] if entity.time_field else 0
        row = Row(at, fields[entity.key], hall_id, entity.layout.pack(fields))
        self.insert(entity, row)
        return row

    def insert(self, entity: Entity, row: Row) -> None:
        rows = self._rows[entity][row.site_id]
        if rows and row < rows[-1]:
            insort(rows, row)
        else:
            rows.append(row)
        self._by_key[entity][row.key] = row

    def find(self, entity: Entity, key: int) -> Row | None:
        return self._by_key[entity].get(key)

    def remove(self, entity: Entity, key: int) -> Row:
        row = self._by_key[entity].pop(key)
        rows = self._rows[entity][row.site_id]
        del rows[bisect_left(rows, (row.at, row.key))]
        return row

    def between(self, entity: Entity, site_id: int | None, first: int, last: int) -> list[Row]:
        """The rows from second `first` to second `last`, of one hall or of all."""
        halls = self._rows[entity]
        if entity.tenant_wide:
            site_id = TENANT_WIDE
        chosen = halls.values() if site_id is None else [halls.get(site_id, [])]
        parts = [
            rows[bisect_left(rows, (first,)) : bisect_left(rows, (last + 1,))] for rows in chosen
        ]
        return parts[0] if len(parts) == 1 else sorted(chain.from_iterable(parts))
