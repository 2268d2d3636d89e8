"""What the warehouse knows about a table. Assets, DDL and checks all derive from these values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from etl_assets.tables.checks import Check

Layer = Literal["ods", "dwd", "dws"]
Shape = Literal["windowed", "snapshot", "per_day", "per_bill"]
WindowStyle = Literal["site", "start_end", "range", "pay"]
FieldType = Literal["integer", "decimal", "time", "text", "flag", "json"]
Unit = Literal["yuan", "hours", "ratio"]
CellKind = Literal["day", "text", "choice", "yuan", "hall", "assistant", "member"]

SCHEMAS: Mapping[str, Layer] = {
    "billiards_ods": "ods",
    "billiards_dwd": "dwd",
    "billiards_dws": "dws",
}

BILLS = "settlement_records"
# Two small tables that loads keep up as a side effect. Any table's SQL may read them.
LOADED_DAYS = "loaded_days"
SITE_PROFILES = "site_profiles"
# Has a row for each closed hall and month. The other closed tables hold its details.
CLOSED_PAYROLL = "closed_payroll"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    about: str


@dataclass(frozen=True)
class Field(Column):
    """A typed column of an ODS table, and the API field that it comes from."""

    source: str
    # Names that the vendor used before, which older payloads still have.
    formerly: tuple[str, ...]
    kind: FieldType
    required: bool
    may_be_null: bool
    # For an id without which the record cannot count: the vendor writes 0 for "none".
    positive: bool
    personal: bool
    # The configuration table that gives the values their meaning, as `table` or `table/case`.
    mapped_in: str | None


@dataclass(frozen=True)
class Reach:
    """Which of a reader's days are owed when one day of its input changes."""

    kind: Literal["days", "month", "later", "all"]
    following_days: int = 0


@dataclass(frozen=True)
class Table:
    name: str
    layer: Layer
    purpose: str
    file: Path

    @property
    def schema(self) -> str:
        return f"billiards_{self.layer}"

    @property
    def relation(self) -> str:
        """Safe to put into SQL: names are checked when their files are read."""
        return f"{self.schema}.{self.name}"

    @property
    def is_dated(self) -> bool:
        """Whether each row belongs to a day. Other tables have one verdict, kept under today."""
        return True

    @property
    def is_tickets(self) -> bool:
        """Tickets feed no figure, so they come last and hold nothing back."""
        return False


@dataclass(frozen=True)
class OdsTable(Table):
    endpoint: str
    shape: Shape
    scope: Literal["hall", "tenant"]
    window: WindowStyle
    parameters: Mapping[str, int | str]
    list_key: str
    has_total: bool
    unwrap: str | None
    site_field: str | None
    key: str
    time: str | None
    fields: tuple[Field, ...]
    volatile: tuple[str, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*ODS_RECORD_COLUMNS, *self.fields)

    @property
    def is_dated(self) -> bool:
        return self.shape != "snapshot"

    @property
    def is_tickets(self) -> bool:
        return self.shape == "per_bill"


ODS_RECORD_COLUMNS = (
    Column("record_key", "text", "Identifies the record across its versions."),
    Column("site_id", "bigint", "The record's own hall, or else the hall that was asked."),
    Column("biz_date", "date", "The business day of the record's time. NULL in a snapshot."),
    Column("content_hash", "text", "SHA-256 of the record, less its volatile fields."),
    Column("problem", "text", "Why this version is set aside. NULL when it is readable."),
)
ODS_VERSION_COLUMNS = (
    Column("version_id", "bigint", "Rises with each version stored."),
    Column("fetched_at", "timestamptz", "When the read that saw this version began."),
    Column("source_file", "text", "The file or endpoint that this version came from."),
    Column("asked_site_id", "bigint", "The hall whose request returned the record."),
    Column("asked_first_day", "date", "The first day of that request."),
    Column("asked_last_day", "date", "The last day of that request."),
    Column("is_gone", "boolean", "This version says that the record left the API."),
    Column("is_latest", "boolean", "This is the record's newest version."),
    Column("payload", "json", "The record as the API sent it."),
)


@dataclass(frozen=True)
class StoredTable(Table):
    """Rows that people supply. They are inputs: no rebuild touches them."""

    columns: tuple[Column, ...]


@dataclass(frozen=True)
class ClosedTable(StoredTable):
    """A part of the closed payrolls. Closing a month adds its rows, which then never change."""

    key: tuple[str, ...]


@dataclass(frozen=True)
class SheetColumn:
    """A column of a spreadsheet, and the table's column that it fills."""

    name: str
    cell: CellKind
    # The English heading, the Chinese one, then any others in use.
    headings: tuple[str, ...]
    # The sheet may lack the column, and an empty cell is NULL.
    optional: bool = False
    empty_is_zero: bool = False
    # Each is a stored value, then the other words for it.
    choices: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class ImportTable(StoredTable):
    sheet_columns: tuple[SheetColumn, ...]

    @property
    def kind(self) -> str:
        return self.name.removeprefix("import_")

    @property
    def amounts(self) -> list[SheetColumn]:
        return [column for column in self.sheet_columns if column.cell == "yuan"]


@dataclass(frozen=True)
class Case:
    """What holds for the rows of a configuration table that have one value in its `case_column`."""

    # Optional columns. Those that only other cases name must be empty.
    fills: tuple[str, ...]
    may_fill: tuple[str, ...]
    # What no two rows in force may share, where that is less than the table's key.
    key: tuple[str, ...]
    choices: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class ConfigTable(StoredTable):
    key: tuple[str, ...]
    # A hall's rows replace the general rows that agree with them on these columns.
    replaces: tuple[str, ...]
    is_pay_rule: bool
    optional: tuple[str, ...]
    choices: Mapping[str, tuple[str, ...]]
    units: Mapping[str, Unit]
    minimums: Mapping[str, int]
    may_be_empty: bool
    # A row fills in exactly one of these columns.
    one_of: tuple[str, ...]
    # The lower and upper bound of steps that must cover 0 to infinity.
    ladder: tuple[str, str] | None
    case_column: str | None
    cases: Mapping[str, Case]


@dataclass(frozen=True)
class Query:
    """A SELECT whose parameters are numbered as in `PARAMETERS`."""

    sql: str
    first_line: int


PARAMETERS = ("first_day", "last_day", "day_start_hour")


@dataclass(frozen=True)
class DerivedTable(Table):
    """A DWD or DWS table: a function of its inputs, which can always be built again."""

    text: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    day: str | None
    grain: Literal["day", "month"]
    recent_days: int | None
    inputs: Mapping[str, Reach]
    checks: tuple[Check, ...]

    @property
    def is_dated(self) -> bool:
        return self.day is not None

    @property
    def parents(self) -> frozenset[str]:
        # Loading bills is what keeps up the two side tables.
        sides = (LOADED_DAYS, SITE_PROFILES)
        return frozenset(BILLS if name in sides else name for name in self.inputs)


@dataclass(frozen=True)
class SqlTable(DerivedTable):
    query: Query
    is_scd2: bool
    # The ODS table behind the `_ex` view, and the fields of it that the SELECT leaves out.
    source: str | None
    left_out: tuple[Field, ...]


@dataclass(frozen=True)
class PythonTable(DerivedTable):
    queries: Mapping[str, Query]
    # For each column, the `query.column`s that its value is computed from.
    sources: Mapping[str, tuple[str, ...]]


# What the SELECT of a dimension returns about each ODS version, beside the key and attributes.
SCD2_VERSION_COLUMNS = ("version_id", "fetched_at", "is_gone")
SCD2_COLUMNS = (
    Column("scd2_start_time", "timestamptz", "Valid from. 1970-01-01 for a key's first version."),
    Column("scd2_end_time", "timestamptz", "Valid until, excluded. 9999-12-31 when open."),
    Column("scd2_is_current", "integer", "1 for the version that is valid now, otherwise 0."),
    Column("scd2_version", "integer", "1 for a key's first version, then 2, 3 and so on."),
)
UPDATED_AT = Column("updated_at", "timestamptz", "When this row last changed.")
