"""Asks, with one request, whether an endpoint is fit to repair from."""

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import EMPTY, ApiSource
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_difference import count_in_scope
from etl_assets.warehouse.verdicts import CheckResult


def outage(
    connection: Connection, client: FeiqiuClient, table: OdsTable, failure: CheckResult
) -> str | None:
    """Why repairing this failure now would be in vain, if it would."""
    site_id = failure.site_id or client.settings.store_id[0].site_id
    days = DayRange(failure.day, failure.day)
    try:
        with client.turn():
            total = ApiSource(client, table, days).count(site_id, days if table.is_dated else None)
    except ApiError as error:
        return str(error)
    held = count_in_scope(connection, table, [site_id], days if table.is_dated else None)
    expected = held - failure.extra + failure.missing
    # One or two records may come with a neighbouring day, if the server filters on another time.
    return EMPTY if not total and expected > 2 else None
