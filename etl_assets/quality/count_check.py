"""The cheap check: compares totals, and reads in full only the days whose totals differ."""

from collections.abc import Iterator

from etl_assets.days import ONE_DAY, DayRange, merged, now
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import ApiSource
from etl_assets.quality.api_check import check_against_api
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_difference import count_in_scope
from etl_assets.warehouse.read_results import unreachable_results

BLIND_SPOTS = (
    "--counts compares totals only. It cannot see an edited record, one record replaced by "
    "another, a record moved within a month, an edit inside ODS, or the stock report. "
    "Days with equal totals are not marked as verified."
)


def check_counts(
    connection: Connection, client: FeiqiuClient, table: OdsTable, days: DayRange
) -> None:
    if table.shape == "per_day":
        return
    source, calendar = ApiSource(client, table, days), client.settings.calendar

    def differing(site_id: int, part: DayRange) -> Iterator[DayRange]:
        theirs, ours = (
            source.count(site_id, part),
            count_in_scope(connection, table, [site_id], part),
        )
        if theirs == ours:
            return
        if len(part) == 1 or not theirs or not ours:
            yield part
            return
        middle = part.first + len(part) // 2 * ONE_DAY
        yield from differing(site_id, DayRange(part.first, middle - ONE_DAY))
        yield from differing(site_id, DayRange(middle, part.last))

    started_at = now()
    try:
        for site_ids, scope in source.scopes():
            with client.turn():
                if scope is None:
                    ours = count_in_scope(connection, table, site_ids, None)
                    agree = all(source.count(site_id, None) == ours for site_id in site_ids)
                    suspects = [] if agree else [days]
                elif source.ignores_windows(site_ids[0]):
                    # Every range has the same total then, so there is nothing to bisect.
                    ours = count_in_scope(connection, table, site_ids, None)
                    suspects = [] if source.count(site_ids[0], scope) == ours else [scope]
                else:
                    months = scope.by_month()
                    suspects = merged(p for month in months for p in differing(site_ids[0], month))
            for part in suspects:
                check_against_api(connection, ApiSource(client, table, part, site_ids), calendar)
    except ApiError as error:
        unverified = unreachable_results(source, calendar, started_at, str(error))
        verdicts.record_observed(connection, table, unverified)
