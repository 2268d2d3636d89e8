"""Fetches tickets, one request per bill, from an endpoint that is known to fail."""

from collections.abc import Collection, Sequence
from datetime import date

from etl_assets.days import DayRange, now
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.envelope import open_ticket
from etl_assets.feiqiu.errors import ApiError
from etl_assets.records.read import Read
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable

FAILURES_IN_A_ROW = 20


class TicketSource:
    def __init__(
        self,
        client: FeiqiuClient,
        table: OdsTable,
        days: DayRange,
        only_halls: Collection[int] = (),
    ) -> None:
        self.parser = RecordParser(table, client.settings.calendar)
        self.site_ids = [hall.site_id for hall in client.settings.halls(only_halls)]
        self.days = days
        self.last_failure: str | None = None
        self._client = client
        self._table = table
        self._key_field = next(field.source for field in table.fields if field.name == table.key)
        self._failures = 0

    @property
    def has_given_up(self) -> bool:
        return self._failures >= FAILURES_IN_A_ROW

    def read(self, site_id: int, day: date, bill_ids: Sequence[int]) -> Read:
        days = DayRange(day, day)

        def fetch(bill_id: int) -> Record | None:
            if self.has_given_up:
                return None
            body = {**self._table.parameters, self._key_field: bill_id}
            try:
                # One attempt only: the next run asks again for whatever is still lacking.
                ticket = self._client.call(
                    self._table.endpoint, body, lambda reply: open_ticket(reply.data), attempts=1
                )
            except ApiError as error:
                self._failures += 1
                self.last_failure = str(error)
                return None
            self._failures = 0
            return self.parser.parse([ticket], site_id, days)[0]

        with self._client.turn():
            started_at = now()
            tickets = zip(bill_ids, self._client.concurrently(fetch, bill_ids), strict=True)
            records = {str(bill_id): ticket for bill_id, ticket in tickets if ticket}
        return Read((site_id,), days, started_at, self._table.endpoint, records)
