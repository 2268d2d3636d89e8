"""Changes to the records after the fact, as a manager or the vendor would make them."""

from datetime import datetime
from itertools import count
from typing import Any

from .entity import Entity
from .layout import MISSING, Record, to_json
from .new_records import default_values
from .present import ENTITIES, Present
from .store import TENANT_WIDE, Row, record_of
from .times import read_time, seconds_of, time_text
from .windowed_entities import STOCK_REPORT

# Above every generated id, so adding a record leaves the rest of the history alone.
_FIRST_ADDED_ID = 9_500_000_000_000_001


def editable(name: str) -> Entity:
    entity = ENTITIES.get(name)
    if entity is None or entity is STOCK_REPORT:
        raise ValueError(f"{name!r} is not a windowed or snapshot entity")
    return entity


def _for_the_wire(fields: Record) -> Record:
    ready = {
        name: time_text(seconds_of(value)) if isinstance(value, datetime) else value
        for name, value in fields.items()
    }
    # Fail in the caller's thread, not later in the server's.
    to_json(ready)
    return ready


def _time_in(entity: Entity, fields: Record) -> int | None:
    return read_time(fields.get(entity.time_field)) if entity.time_field else None


class Editor:
    def __init__(self, present: Present) -> None:
        self._present = present
        self._store = present.tenant.store
        self._deleted: dict[tuple[Entity, int], Row] = {}
        self._ids = count(_FIRST_ADDED_ID, 2)

    def _live(self, entity: Entity, key: int) -> Row:
        row = self._store.find(entity, key)
        if row is None:
            raise KeyError(f"{entity.name} has no live record {key}")
        return row

    def change(self, entity: Entity, key: int, fields: Record) -> None:
        fields = _for_the_wire(fields)
        with self._present.held():
            row = self._live(entity, key)
            at = _time_in(entity, fields) or row.at
            self._store.remove(entity, key)
            self._store.insert(entity, row._replace(at=at, edits=(row.edits or {}) | fields))

    def move(self, entity: Entity, key: int, to: datetime) -> None:
        if entity.time_field is None:
            raise ValueError(f"{entity.name} has no time to move by")
        with self._present.held() as clock:
            row = self._live(entity, key)
            record = record_of(entity, row, clock)
            shifted = {
                field: time_text(seconds + seconds_of(to) - row.at)
                for field in entity.layout.time_fields
                if (seconds := read_time(record.get(field)))
            }
            self.change(entity, key, shifted | {entity.time_field: to})

    def delete(self, entity: Entity, key: int) -> None:
        with self._present.held():
            self._deleted[entity, key] = self._live(entity, key)
            self._store.remove(entity, key)

    def restore(self, entity: Entity, key: int) -> None:
        with self._present.held():
            if (entity, key) not in self._deleted:
                raise KeyError(f"{entity.name} has no deleted record {key}")
            self._store.insert(entity, self._deleted.pop((entity, key)))

    def add(self, entity: Entity, site_id: int | None, fields: Record) -> int:
        fields = _for_the_wire(fields)
        halls = self._present.tenant.halls
        hall = next(iter(halls.values())) if site_id is None else halls[site_id]
        with self._present.held() as clock:
            given_key: Any = fields.get(entity.key)
            key = given_key if isinstance(given_key, int) else next(self._ids)
            if self._store.find(entity, key) or (entity, key) in self._deleted:
                raise ValueError(f"{entity.name} already has a record {key}")
            at = _time_in(entity, fields) or clock
            values = default_values(entity, self._store, hall, key, at, fields)
            owner = TENANT_WIDE if entity.tenant_wide else hall.id
            self._store.insert(entity, Row(at, key, owner, values, fields))
            return key

    def add_twin(self, entity: Entity, row: Row) -> None:
        """Add a copy of a row under a new key, which sorts just after it."""
        with self._present.held():
            key = next(self._ids)
            edits = (row.edits or {}) | {entity.key: key}
            self._store.insert(entity, row._replace(key=key, edits=edits))

    def change_site_profile(self, site_id: int, fields: Record) -> None:
        with self._present.held():
            hall = self._present.tenant.halls[site_id]
            changed = hall.profile | _for_the_wire(fields)
            hall.profile = {name: v for name, v in changed.items() if v is not MISSING}
