"""What a run holds for as long as it lasts: a warehouse connection and an API client."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from etl_assets.errors import EtlError
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.orchestration.activity import show_alive
from etl_assets.orchestration.dagster_internals import reuse_connections
from etl_assets.project import Project
from etl_assets.warehouse.connection import (
    Connection,
    api_turn,
    connect,
    warehouse_dsn,
)
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version
from etl_assets.warehouse.schema import apply_schema


@contextmanager
def as_failure() -> Iterator[None]:
    """Shows our own errors in Dagster as their message, not as a crash."""
    try:
        yield
    except EtlError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@contextmanager
def peek_at_warehouse(project: Project) -> Iterator[Connection | None]:
    """For sensors and schedules; None until there is a warehouse.

    Their process outlives edits to table files, so it must never apply its own idea of them.
    """
    with connect(warehouse_dsn(project.settings)) as connection:
        yield connection if stored_version(connection) == FORMAT_VERSION else None


def build_resources(project: Project) -> dict[str, dg.ResourceDefinition]:
    # Neither has run config, so no secret can reach the UI or the event log through it.
    @dg.resource(description="A connection to the warehouse. It applies changed table files.")
    def warehouse(context: dg.InitResourceContext) -> Iterator[Connection]:
        if context.instance:
            reuse_connections(context.instance)
        with as_failure(), connect(warehouse_dsn(project.settings)) as connection:
            show_alive(connection, context.run.run_id if context.run else "")
            apply_schema(connection, project.catalog, project.settings.calendar)
            yield connection

    @dg.resource(description="The Feiqiu API.", required_resource_keys={"warehouse"})
    def feiqiu(context: dg.InitResourceContext) -> Iterator[FeiqiuClient]:
        turn = api_turn(context.resources.warehouse)
        with as_failure(), FeiqiuClient(project.settings, turn) as client:
            yield client

    return {"warehouse": warehouse, "feiqiu": feiqiu}
