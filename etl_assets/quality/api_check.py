"""Compares an ODS table with the API, by key and content, per hall and day."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from etl_assets.days import ONE_DAY, BusinessCalendar, DayRange, now
from etl_assets.feiqiu.errors import ApiError
from etl_assets.records.read import Source
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.ods_difference import Difference, find_difference
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.read_results import read_results, unreachable_results
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import MATCHES_API, CheckResult, Discrepancy

DIFFERS = "ODS differs from the API"
UNSTABLE = "ODS still differs from the API just after a reload; a field may be volatile"

# A hall, or None for the tenant, and a day, or None in a snapshot.
Place = tuple[int | None, date | None]


class _Comparison:
    """One pass over a source. A record counts on its own day, whichever read brought it."""

    def __init__(self, connection: Connection, source: Source, calendar: BusinessCalendar) -> None:
        self.table = source.parser.table
        self._parser = source.parser
        self.results: list[CheckResult] = []
        self.found: dict[Place, Discrepancy] = defaultdict(Discrepancy)
        started_at = now()
        try:
            for read in source.reads():
                with table_lock(connection, self.table, calendar):
                    difference = find_difference(connection, source, read, distrust_ods=True)
                self.results += read_results(self.table, calendar, read, difference)
                for place, kind, key in self._disagreements(difference):
                    getattr(self.found[place], kind).add(key)
        except ApiError as error:
            read_so_far = {(result.site_id, result.day) for result in self.results}
            unread = unreachable_results(source, calendar, started_at, str(error))
            self.results += [r for r in unread if (r.site_id, r.day) not in read_so_far]

    def verdicts(self, reason: str) -> list[CheckResult]:
        """Differences on days that were not asked about, such as the open day, are dropped."""
        final = {(r.site_id, r.day, r.check_name): r for r in self.results}
        for result in self.results:
            found = self.found.get((result.site_id, result.day if self.table.is_dated else None))
            if found and found.keys:
                if result.status == "failed":
                    found.extra.update(result.sample_keys)
                base = CheckResult(
                    result.table_name, result.site_id, result.day, MATCHES_API, result.checked_at
                )
                final[result.site_id, result.day, MATCHES_API] = found.failing(base, reason)
        return list(final.values())

    def _disagreements(self, difference: Difference) -> Iterator[tuple[Place, str, str]]:
        def places(site_id: int, days: DayRange | None) -> list[Place]:
            hall = site_id if self.table.scope == "hall" else None
            return [(hall, day) for day in days] if days else [(hall, None)]

        for record, stored in difference.arrived:
            was = stored if stored and not stored.is_gone else None
            days = DayRange(record.day, record.day) if record.day else record.asked_days
            before = places(was.asked_site_id, was.days) if was else []
            after = before if before and not record.day else places(record.asked_site_id, days)
            for place in {*before, *after}:
                kind = (
                    "missing" if place not in before else "changed" if place in after else "extra"
                )
                yield place, kind, record.key
            # A load looks back only one day for a server that lists records by their opening.
            opened = record.day and not was and self._parser.opening_day(record)
            if record.day and opened and opened < record.day - ONE_DAY:
                yield (record.asked_site_id, opened), "missing", record.key
        for stored in difference.gone:
            for place in places(stored.asked_site_id, stored.days):
                yield place, "extra", stored.key


def check_against_api(connection: Connection, source: Source, calendar: BusinessCalendar) -> None:
    """Records a verdict for each hall and day of the source. Only a snapshot is ever written to."""
    comparison = _Comparison(connection, source, calendar)
    reason = DIFFERS
    if comparison.found and not comparison.table.is_dated:
        # A snapshot goes out of date by the minute. That is a fault only if reloading is no cure.
        try:
            for _ in load_ods(connection, source, calendar, Tally(), LoadPolicy(distrust_ods=True)):
                pass
        except ApiError:
            return
        earlier, comparison = comparison, _Comparison(connection, source, calendar)
        for place, found in comparison.found.items():
            for kind in (found.missing, found.changed, found.extra):
                kind.intersection_update(earlier.found[place].keys)
        reason = UNSTABLE
    with table_lock(connection, comparison.table, calendar), connection.transaction():
        verdicts.record_observed(connection, comparison.table, comparison.verdicts(reason))
