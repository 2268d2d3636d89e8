"""Reads `ods/<entity>.toml`: where an entity comes from and which of its fields are typed."""

from typing import Annotated, Literal

import msgspec

from etl_assets.tables.spec import (
    ODS_RECORD_COLUMNS,
    ODS_VERSION_COLUMNS,
    Field,
    FieldType,
    OdsTable,
    Shape,
    WindowStyle,
)
from etl_assets.tables.table_file import Name, Section, TableFile

POSTGRES_TYPES: dict[FieldType, str] = {
    "integer": "bigint",
    "decimal": "numeric",
    "time": "timestamptz",
    "text": "text",
    "flag": "boolean",
    "json": "jsonb",
}


class _Field(Section, kw_only=True):
    type: FieldType
    about: str
    source: Annotated[str, msgspec.Meta(pattern=r'^[^"\\\x00-\x1f]+$')] | None = msgspec.field(
        default=None, name="from"
    )
    formerly: tuple[str, ...] = ()
    required: bool = False
    may_be_null: bool = False
    positive: bool = False
    personal: bool = False
    mapped_in: str | None = None


class _OdsFile(Section, kw_only=True):
    purpose: str
    path: str
    shape: Shape
    scope: Literal["hall", "tenant"] = "hall"
    window: WindowStyle = "site"
    parameters: dict[str, int | str] = msgspec.field(default_factory=dict)
    list_key: str = "list"
    has_total: bool = True
    unwrap: str | None = None
    site_field: str | None = None
    key: Name
    time: Name | None = None
    volatile: tuple[str, ...] = ()
    fields: dict[Name, _Field]


def read_ods_table(file: TableFile) -> OdsTable:
    parsed = file.parse_toml(_OdsFile)
    _validate(file, parsed)
    return OdsTable(
        name=file.name,
        layer="ods",
        purpose=parsed.purpose,
        file=file.path,
        endpoint=parsed.path,
        shape=parsed.shape,
        scope=parsed.scope,
        window=parsed.window,
        parameters=parsed.parameters,
        list_key=parsed.list_key,
        has_total=parsed.has_total,
        unwrap=parsed.unwrap,
        site_field=parsed.site_field,
        key=parsed.key,
        time=parsed.time,
        volatile=parsed.volatile,
        fields=tuple(
            Field(
                name=name,
                type=POSTGRES_TYPES[field.type],
                about=field.about,
                source=field.source or name,
                formerly=field.formerly,
                kind=field.type,
                required=field.required or name in (parsed.key, parsed.time),
                may_be_null=field.may_be_null,
                positive=field.positive,
                personal=field.personal,
                mapped_in=field.mapped_in,
            )
            for name, field in parsed.fields.items()
        ),
    )


def _validate(file: TableFile, parsed: _OdsFile) -> None:
    kinds = {name: field.type for name, field in parsed.fields.items()}
    for column in (*ODS_RECORD_COLUMNS, *ODS_VERSION_COLUMNS):
        if column.name in kinds:
            raise file.error(f"every ODS table has a column {column.name}.", near=column.name)
    if kinds.get(parsed.key) not in ("integer", "text"):
        raise file.error("key must name an integer or text entry of [fields].", near="key")
    if parsed.shape in ("windowed", "per_bill"):
        if kinds.get(parsed.time or "") != "time":
            raise file.error("time must name a time entry of [fields].", near="time")
    elif parsed.time:
        raise file.error(f"a {parsed.shape} table is not dated by a field.", near="time")
    if (parsed.shape in ("windowed", "per_day")) == (parsed.window == "site"):
        raise file.error(
            f'window = "{parsed.window}" does not fit a {parsed.shape} table.', near="shape"
        )
    if parsed.scope == "tenant" and parsed.shape != "snapshot":
        raise file.error("only a snapshot can have tenant scope.", near="scope")
    for name, field in parsed.fields.items():
        if field.personal and field.type != "text":
            raise file.error(f"{name} is personal, so its type must be text.", near=name)
        if field.mapped_in and (field.personal or field.type not in ("integer", "text")):
            message = f"{name} has mapped_in, so it must be an integer or text, and not personal."
            raise file.error(message, near=name)
