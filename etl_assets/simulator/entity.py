"""What the simulator knows about one endpoint."""

from dataclasses import dataclass
from typing import Literal

from .layout import Layout

START_END = ("startTime", "endTime")
RANGE = ("rangeStartTime", "rangeEndTime")
PAY = ("StartPayTime", "EndPayTime")


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    path: str
    list_key: str
    layout: Layout
    key: str = "id"
    # The request's keys for the two ends of the window; a snapshot has none.
    window: tuple[str, str] | None = None
    # When a record comes to exist, and what a window is compared with.
    time_field: str | None = None
    other_time_field: str | None = None
    tenant_wide: bool = False
    # "inside" the record, or "beside" a record that is itself nested under `settleList`.
    site_profile: Literal["inside", "beside"] | None = None
