"""One observation of an entity, and what anything that makes such observations must offer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

from etl_assets.days import DayRange
from etl_assets.records.record import Record, RecordParser


@dataclass
class Read:
    """What some halls held on some days, or, with no days, what they hold now."""

    site_ids: tuple[int, ...]
    days: DayRange | None
    started_at: datetime
    origin: str
    records: dict[str, Record]
    # Why records may be lacking. A read with a doubt deletes nothing and passes nothing.
    doubt: str | None = None
    # Of a second read: nothing is taken from it but the records that were sought.
    only_confirms: bool = False


class Source(Protocol):
    @property
    def parser(self) -> RecordParser: ...

    def scopes(self) -> list[tuple[tuple[int, ...], DayRange | None]]:
        """The halls and days that the reads will cover between them."""

    def reads(self) -> Iterator[Read]: ...

    def read_again(self, site_id: int, days: DayRange | None) -> Read:
        """A second look, to confirm that records are gone. An empty one has a doubt."""


class TicketOffice(Protocol):
    """Where the tickets of some halls' bills on some days can be had."""

    parser: RecordParser
    site_ids: list[int]
    days: DayRange
    last_failure: str | None

    @property
    def has_given_up(self) -> bool: ...

    def read(self, site_id: int, day: date, bill_ids: Sequence[int]) -> Read:
        """The tickets that could be had, by the key of their bill."""
