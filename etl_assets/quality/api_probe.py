"""Asks, with one request per table, whether the API is fit to repair from."""

import random
import time

import psycopg

from etl_assets.days import DayRange
from etl_assets.errors import UsageError
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import EMPTY, ApiSource
from etl_assets.settings import Settings
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection, api_turn
from etl_assets.warehouse.ods_difference import count_in_scope
from etl_assets.warehouse.verdicts import CheckResult

# A sensor's tick must end within a minute, however the API behaves.
SECONDS_PER_REQUEST = 8
SECONDS_IN_ALL = 25


def outages(
    connection: Connection, settings: Settings, catalog: Catalog, failures: list[CheckResult]
) -> dict[str, str]:
    """The ODS tables among these that it would be in vain to repair now, and why."""
    tables = catalog.of(OdsTable)
    newest = {result.table_name: result for result in failures if result.table_name in tables}
    found: dict[str, str | None] = dict.fromkeys(newest, "the API is busy or slow")
    deadline = time.monotonic() + SECONDS_IN_ALL
    impatient = settings.model_copy(update={"api_timeout": SECONDS_PER_REQUEST})
    connection.execute(f"set lock_timeout = '{SECONDS_IN_ALL}s'")
    try:
        with FeiqiuClient(impatient, api_turn(connection), attempts=1) as client, client.turn():
            # In any order, so that endpoints which hang cannot starve the rest.
            for name in random.sample(list(newest), len(newest)):
                if time.monotonic() < deadline:
                    found[name] = _outage(connection, client, tables[name], newest[name])
    except UsageError as error:
        return dict.fromkeys(newest, str(error))
    except psycopg.errors.LockNotAvailable:
        pass
    return {name: why for name, why in found.items() if why}


def _outage(
    connection: Connection, client: FeiqiuClient, table: OdsTable, failure: CheckResult
) -> str | None:
    site_id = failure.site_id or client.settings.store_id[0].site_id
    days = DayRange(failure.day, failure.day)
    try:
        total = ApiSource(client, table, days).count(site_id, days if table.is_dated else None)
    except ApiError as error:
        return str(error)
    held = count_in_scope(connection, table, [site_id], days if table.is_dated else None)
    expected = held - failure.extra + failure.missing
    # One or two records may come with a neighbouring day, if the server filters on another time.
    return EMPTY if not total and expected > 2 else None
