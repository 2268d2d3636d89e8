"""The checks that a table declares in its header. Each kind comes down to a query for bad rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from etl_assets.tables.spec import Query, Reach

# What bad rows do: get listed, fail their day, or fail it and keep it from being written.
Severity = Literal["warning", "failing", "blocking"]


@dataclass(frozen=True)
class CheckInput:
    table: str
    reach: "Reach"
    # The table's own SELECT does not read it, so its changes can only change a verdict.
    is_only_checked: bool


@dataclass(frozen=True)
class Check:
    name: str
    kind: str
    about: str
    severity: Severity
    bad_rows: "Query"
    # The table's hall, day and key columns that `bad_rows` returns. No other value is ever shown.
    returns: tuple[str, ...]
    inputs: tuple[CheckInput, ...]
    # Set when a row's verdict depends on other days of the table itself.
    own_reach: "Reach | None"
    # Columns of the table by which `bad_rows` looks rows up.
    index: tuple[str, ...]
