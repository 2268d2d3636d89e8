"""What a run holds for as long as it lasts: a warehouse connection and an API client."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import dagster as dg

from etl_assets.errors import EtlError
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.orchestration.project import Project
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import (
    API_LOCK,
    Connection,
    advisory_lock,
    connect,
    warehouse_dsn,
)
from etl_assets.warehouse.schema import apply_schema


@contextmanager
def open_warehouse(project: Project, afresh: Collection[str] = ()) -> Iterator[Connection]:
    """A connection to a warehouse that is in line with the project's table files."""
    with connect(warehouse_dsn(project.settings)) as connection:
        apply_schema(connection, project.catalog, project.settings.calendar, afresh=afresh)
        yield connection


@contextmanager
def open_api(settings: Settings, connection: Connection) -> Iterator[FeiqiuClient]:
    """A client that takes turns with every other run on this warehouse."""
    with FeiqiuClient(settings, lambda: advisory_lock(connection, API_LOCK)) as client:
        yield client


@contextmanager
def as_failure() -> Iterator[None]:
    """Shows our own errors in Dagster as their message, not as a crash."""
    try:
        yield
    except EtlError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def build_resources(project: Project) -> dict[str, dg.ResourceDefinition]:
    # Neither has run config, so no secret can reach the UI or the event log through it.
    @dg.resource(description="A connection to the warehouse. It applies changed table files.")
    def warehouse(_: dg.InitResourceContext) -> Iterator[Connection]:
        with as_failure(), open_warehouse(project) as connection:
            yield connection

    @dg.resource(description="The Feiqiu API.", required_resource_keys={"warehouse"})
    def feiqiu(context: dg.InitResourceContext) -> Iterator[FeiqiuClient]:
        with as_failure(), open_api(project.settings, context.resources.warehouse) as client:
            yield client

    return {"warehouse": warehouse, "feiqiu": feiqiu}
