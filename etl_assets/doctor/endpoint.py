"""Examines one endpoint against its table's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from etl_assets.doctor.contact import FATAL, cause_of, is_unknown_path
from etl_assets.doctor.fields import FieldExam, find_wrapper
from etl_assets.doctor.fixes import SpecFile
from etl_assets.doctor.pages import examine_pages
from etl_assets.doctor.report import BLANK, Endpoint, Finding
from etl_assets.doctor.sample import Answer, Asker, Sample
from etl_assets.doctor.windows import examine_window, working_style
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.envelope import Page, open_ticket
from etl_assets.feiqiu.errors import ApiError
from etl_assets.records.record import Record, RecordParser
from etl_assets.settings import Hall
from etl_assets.tables.spec import OdsTable

TICKETS_TRIED = 3


class EndpointExam:
    def __init__(self, client: FeiqiuClient, table: OdsTable, first_names: frozenset[str]) -> None:
        self.table = table
        self.seen = Endpoint(table.name, table.endpoint)
        self.sample = Sample(table, RecordParser(table, client.settings.calendar))
        self.findings: list[Finding] = []
        self._client = client
        self._first_names = first_names
        self._file = SpecFile(table, client.settings.etl_tables_dir)

    def examine_list(self, halls: list[Hall]) -> None:
        self._collect(self._list_findings(halls))

    def examine_tickets(self, bills: Sequence[Record]) -> None:
        self._collect(self._ticket_findings(bills))

    def _collect(self, findings: Iterator[Finding]) -> None:
        try:
            for finding in findings:
                self.findings.append(replace(finding, table=self.table.name))
        except FATAL:
            raise
        except ApiError as error:
            self.findings.append(replace(self._failure(cause_of(error)), table=self.table.name))

    def _list_findings(self, halls: list[Hall]) -> Iterator[Finding]:
        asker = Asker(self._client, self.table)
        self.sample = asker.sample(halls)
        self.seen.answers, self.seen.sampled = True, len(self.sample.records)
        if self.seen.sampled and (wrapper := find_wrapper(self.sample)):
            message = f"The fields are inside an object called {wrapper}."
            yield Finding("problem", "unwrap", message, fix=self._file.set("unwrap", wrapper))
            asker = asker.supposing(unwrap=wrapper)
            self.sample = asker.read_again(self.sample)
        yield from examine_pages(self.sample, self.seen, self._file, asker.settings.api_page_size)
        if not self.seen.sampled:
            yield self._never_a_record(asker, halls[0])
            return
        if self.table.shape != "snapshot":
            yield from self._window_findings(asker)
        yield from FieldExam(self.sample, self.seen, self._file, self._first_names).findings()

    def _window_findings(self, asker: Asker) -> Iterator[Finding]:
        """A server may refuse these odd windows, and still serve every load."""
        try:
            yield from examine_window(asker, self.sample, self.seen, self._file)
        except FATAL:
            raise
        except ApiError as error:
            message = f"The window could not be tested: {cause_of(error)}."
            yield Finding("warning", "window_untested", message)

    def _ticket_findings(self, bills: Sequence[Record]) -> Iterator[Finding]:
        key = next(field.source for field in self.table.fields if field.name == self.table.key)
        known = [bill for bill in bills if bill.key.isdecimal()][:TICKETS_TRIED]
        if not known:
            yield Finding("warning", "untested", "No bill was found whose ticket to ask for.")
            return
        for bill in known:
            try:
                code, ticket = self._client.call(
                    self.table.endpoint,
                    {**self.table.parameters, key: int(bill.key)},
                    lambda reply: (reply.code, open_ticket(reply.data)),
                    attempts=1,
                )
            except ApiError:
                if bill is known[-1]:
                    raise
                continue
            asked = (bill.asked_site_id, bill.asked_days)
            [record] = self.sample.parser.parse([ticket], *asked)
            self.sample.answers = [Answer(*asked, code, Page([ticket], None, None), [record], [])]
            self.seen.answers, self.seen.success_code, self.seen.sampled = True, code, 1
            yield from FieldExam(self.sample, self.seen, self._file, self._first_names).findings()
            return

    def _never_a_record(self, asker: Asker, hall: Hall) -> Finding:
        is_dated = self.table.shape != "snapshot"
        if is_dated and (style := working_style(asker, hall.site_id, asker.history(hall))):
            message = "It returns records only when the window is spelled another way."
            return Finding("problem", "window_style", message, fix=self._file.set("window", style))
        since = f" since {asker.history(hall).first}" if is_dated else ""
        message = (
            f"It has returned no record{since}, so its fields are untested. If the admin site "
            "shows some, compare its request with path and [parameters] in the table's file."
        )
        return Finding("warning", "no_records", message)

    def _failure(self, cause: str) -> Finding:
        if is_unknown_path(cause):
            message = (
                f"The server does not know {self.table.endpoint} ({cause}). Take the path from the "
                "browser's network panel, or name the table in DISABLED_TABLES."
            )
            return Finding("problem", "path", message, fix=self._file.set("path", BLANK))
        if lists := re.search(r"has the lists (.*);", cause):
            message = f"The reply has several lists, and none is called {self.table.list_key}."
            names, fix = tuple(lists[1].split(", ")), self._file.set("list_key", BLANK)
            return Finding("problem", "list_key", message, candidates=names, fix=fix)
        message = (
            f"The request fails: {cause}. If that lasts, compare the admin site's request with "
            "path, window and [parameters] in the table's file."
        )
        return Finding("problem", "request", message)
