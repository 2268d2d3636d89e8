"""Reads `config/`, `imports/` and `closed/`: the tables whose rows cannot be built again."""

from typing import Annotated

import msgspec

from etl_assets.tables.spec import (
    Case,
    CellKind,
    ClosedTable,
    Column,
    ConfigTable,
    ImportTable,
    SheetColumn,
    Unit,
)
from etl_assets.tables.table_file import Name, Section, TableFile, TypeName

RULE_COLUMNS = (
    Column("site_id", "bigint", "The hall that the row is for. NULL for every hall."),
    Column("effective_from", "date", "The first business day on which the row applies."),
    Column("effective_to", "date", "The last such day, included. NULL when open."),
    Column("is_example", "boolean", "The row is a shipped example, not a hall's own rule."),
    Column("note", "text", "Free text about the row."),
)
IMPORT_COLUMNS = (
    Column("import_id", "bigint", "The import that brought the row."),
    Column("line", "integer", "The row's number in its file, counted on from sheet to sheet."),
    Column("source_file", "text", "The name of that file."),
    Column("site_id", "bigint", "The hall."),
    Column("biz_date", "date", "The business day, as written in the file."),
    Column("note", "text", "Free text about the row."),
)
CLOSED_COLUMNS = (
    Column("site_id", "bigint", "The hall."),
    Column("salary_month", "date", "The 1st of the month that was closed."),
)
SHEET_DAY = SheetColumn("biz_date", "day", ("date", "日期", "month", "月份"))
SHEET_NOTE = SheetColumn("note", "text", ("note", "备注", "notes"), optional=True)
SHEET_HALL = SheetColumn(
    "site_id",
    "hall",
    (
        "site_id",
        "门店",
        "store_id",
        "hall",
        "门店ID",
        "门店名称",
        "所属门店",
        "分店",
        "店铺",
        "店名",
    ),
    optional=True,
)


class _Column(Section, kw_only=True):
    type: TypeName
    about: str
    optional: bool = False
    choices: tuple[str, ...] = ()
    unit: Unit | None = None
    minimum: int | None = None


class _Case(Section, kw_only=True):
    fills: tuple[Name, ...] = ()
    may_fill: tuple[Name, ...] = ()
    key: tuple[Name, ...] = ()
    choices: dict[Name, tuple[str, ...]] = msgspec.field(default_factory=dict)


class _ImportColumn(Section, kw_only=True):
    type: TypeName
    about: str
    cell: CellKind
    headings: Annotated[tuple[str, ...], msgspec.Meta(min_length=2)]
    optional: bool = False
    empty_is_zero: bool = False
    choices: tuple[tuple[str, ...], ...] = ()


class _ImportFile(Section, kw_only=True):
    purpose: str
    columns: dict[Name, _ImportColumn]


class _ConfigFile(Section, kw_only=True):
    purpose: str
    columns: dict[Name, _Column]
    key: tuple[Name, ...]
    replaces: tuple[Name, ...] | None = None
    pay_rule: bool = False
    may_be_empty: bool = False
    one_of: tuple[Name, ...] = ()
    ladder: tuple[Name, Name] | None = None
    case_column: Name | None = None
    cases: dict[str, _Case] = msgspec.field(default_factory=dict)


class _ClosedFile(Section, kw_only=True):
    purpose: str
    key: tuple[Name, ...]
    columns: dict[Name, _Column]


def read_closed_table(file: TableFile) -> ClosedTable:
    parsed = file.parse_toml(_ClosedFile)
    columns = (*CLOSED_COLUMNS, *_columns(parsed))
    key = (*(column.name for column in CLOSED_COLUMNS), *parsed.key)
    return ClosedTable(file.name, "dws", parsed.purpose, file.path, columns, key)


def read_import_table(file: TableFile) -> ImportTable:
    parsed = file.parse_toml(_ImportFile)
    columns = (*IMPORT_COLUMNS, *_columns(parsed))
    own = [
        SheetColumn(name, c.cell, c.headings, c.optional, c.empty_is_zero, c.choices)
        for name, c in parsed.columns.items()
    ]
    sheet_columns = (SHEET_DAY, *own, SHEET_NOTE, SHEET_HALL)
    return ImportTable(file.name, "ods", parsed.purpose, file.path, columns, sheet_columns)


def read_config_table(file: TableFile) -> ConfigTable:
    parsed = file.parse_toml(_ConfigFile)
    columns = parsed.columns.items()
    optional = [name for name, column in columns if column.optional]
    choices = {name: column.choices for name, column in columns if column.choices}
    if parsed.case_column:
        choices[parsed.case_column] = tuple(parsed.cases)
    return ConfigTable(
        name=file.name,
        layer="dws",
        purpose=parsed.purpose,
        file=file.path,
        columns=(*_columns(parsed), *RULE_COLUMNS),
        key=parsed.key,
        replaces=parsed.key if parsed.replaces is None else parsed.replaces,
        is_pay_rule=parsed.pay_rule,
        optional=(*optional, "site_id", "effective_to", "is_example", "note"),
        choices=choices,
        units={name: column.unit for name, column in columns if column.unit},
        minimums={"site_id": 1} | {name: c.minimum for name, c in columns if c.minimum is not None},
        may_be_empty=parsed.may_be_empty,
        one_of=parsed.one_of,
        ladder=parsed.ladder,
        case_column=parsed.case_column,
        cases={name: Case(**msgspec.structs.asdict(case)) for name, case in parsed.cases.items()},
    )


def _columns(parsed: _ImportFile | _ConfigFile | _ClosedFile) -> list[Column]:
    return [Column(name, column.type, column.about) for name, column in parsed.columns.items()]
