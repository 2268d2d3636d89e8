"""Rows as the JSON that the service sends."""

from collections.abc import Hashable

from .behaviour import Behaviour
from .entity import Entity
from .layout import Record, to_json
from .store import Row, record_of, values_of
from .trade.hall import Hall


def disguised(name: str, record: Record, behaviour: Behaviour) -> Record:
    """The record with the behaviour's codes and field names."""
    names = behaviour.renamed_fields.get(name, {})
    result = {}
    for field, value in record.items():
        if field == "categoryBoxes" and isinstance(value, list):
            value = [disguised(name, v, behaviour) if isinstance(v, dict) else v for v in value]
        elif (name, field) in behaviour.recoded and isinstance(value, Hashable):
            value = behaviour.recoded[name, field].get(value, value)
        result[names.get(field, field)] = value
    return result


def rows_json(
    entity: Entity, rows: list[Row], halls: dict[int, Hall], behaviour: Behaviour, clock: int
) -> str:
    is_disguised = entity.name in behaviour.renamed_fields or any(
        name == entity.name for name, _ in behaviour.recoded
    )
    texts = [
        to_json(disguised(entity.name, record_of(entity, row, clock), behaviour))
        if row.edits or is_disguised
        else entity.layout.as_json(values_of(entity, row, clock))
        for row in rows
    ]
    if entity.site_profile:
        openings = {key: f'{{"siteProfile":{to_json(h.profile)},' for key, h in halls.items()}
        texts = [
            f'{openings[row.site_id]}"settleList":{text}}}'
            if entity.site_profile == "beside"
            else openings[row.site_id] + text[1:]
            for row, text in zip(rows, texts, strict=True)
        ]
    return f"[{','.join(texts)}]"
