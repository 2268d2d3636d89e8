"""Asks an endpoint for single pages, and gathers a sample of its newest records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.envelope import Page, open_page
from etl_assets.feiqiu.source import MARGIN, WINDOW_KEYS, ApiSource
from etl_assets.records.record import Record, RecordParser
from etl_assets.settings import Hall
from etl_assets.tables.spec import OdsTable

# One hiccup is not a finding, and waiting out an outage is not the doctor's job.
ATTEMPTS = 2
# With fewer records than this, as on the 1st, the month before is sampled too.
ENOUGH = 20


class Answer(NamedTuple):
    site_id: int
    days: DayRange | None
    code: str
    page: Page
    records: list[Record]
    # A second page of the same request, if there seemed to be one.
    further: list[Record]


@dataclass
class Sample:
    table: OdsTable
    parser: RecordParser
    answers: list[Answer] = field(default_factory=list)

    @property
    def records(self) -> list[Record]:
        found = (record for it in self.answers for record in (*it.records, *it.further))
        return list({(record.key, record.content_hash): record for record in found}.values())

    @property
    def contents(self) -> list[dict[str, Any]]:
        return [self.parser.content(record.payload) for record in self.records]

    @property
    def fullest(self) -> Answer:
        return max(self.answers, key=lambda answer: len(answer.records))


class Asker:
    def __init__(self, client: FeiqiuClient, table: OdsTable) -> None:
        self.table = table
        self.settings = client.settings
        self._client = client
        self._source = ApiSource(client, table, client.settings.history)

    def supposing(self, **changes: Any) -> "Asker":
        return Asker(self._client, replace(self.table, **changes))

    def ask(
        self,
        site_id: int,
        days: DayRange | None,
        *,
        around: datetime | None = None,
        number: int = 1,
        limit: int | None = None,
        attempts: int = ATTEMPTS,
    ) -> Answer:
        """`around` narrows the window to the seconds next to that time."""
        body = self._source.request_body(site_id, days)
        body |= {"page": number, "limit": limit or self.settings.api_page_size}
        if around:
            edges = (f"{edge:%Y-%m-%d %H:%M:%S}" for edge in (around - MARGIN, around + MARGIN))
            body.update(zip(WINDOW_KEYS[self.table.window], edges, strict=True))
        code, page = self._client.call(
            self.table.endpoint,
            body,
            lambda reply: (reply.code, open_page(reply.listed, self.table.list_key)),
            attempts,
        )
        records = self._source.parser.parse(page.payloads, site_id, days)
        return Answer(site_id, days, code, page, records, [])

    def history(self, hall: Hall) -> DayRange:
        return self.settings.history & DayRange(hall.first_day, self.settings.history.last)

    def windows(self, hall: Hall) -> Sequence[DayRange | None]:
        """Newest first, and no longer than a load's: the longest window allowed is unknown."""
        if self.table.shape == "snapshot":
            return [None]
        return [*self.history(hall).by_month()][::-1]

    def sample(self, halls: list[Hall]) -> Sample:
        sample = Sample(self.table, self._source.parser)
        has_codes = any(field.mapped_in for field in self.table.fields)
        for hall in halls:
            sizes = []
            for days in self.windows(hall):
                answer = self._both_ends(hall.site_id, days)
                sample.answers.append(answer)
                sizes += [len(answer.records)] if answer.records else []
                if len(sizes) == 2 or sum(sizes) >= ENOUGH:
                    break
            # Fields are the same in every hall, but each hall has its own areas and courses.
            if sizes and not (has_codes and self.table.scope == "hall"):
                break
        return sample

    def read_again(self, sample: Sample) -> Sample:
        """The same replies as this asker's table reads them, with no request."""
        parser = self._source.parser

        def parsed(records: list[Record]) -> list[Record]:
            return [parser.parse([r.payload], r.asked_site_id, r.asked_days)[0] for r in records]

        answers = [
            answer._replace(records=parsed(answer.records), further=parsed(answer.further))
            for answer in sample.answers
        ]
        return Sample(self.table, parser, answers)

    def _both_ends(self, site_id: int, days: DayRange | None) -> Answer:
        """The first page and the last, so that the newest records are seen in either order."""
        first = self.ask(site_id, days)
        size, total = len(first.records), first.page.total
        if not size or (total is not None and total <= size):
            return first
        number = math.ceil(total / size) if total else 2
        return first._replace(further=self.ask(site_id, days, number=number, limit=size).records)
