"""What a run holds for as long as it lasts: a warehouse connection and an API client."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dagster as dg
import psycopg

from etl_assets.errors import EtlError
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.operations.runs import leave_run, open_run
from etl_assets.orchestration import tags
from etl_assets.orchestration.activity import show_alive
from etl_assets.orchestration.dagster_internals import quicken
from etl_assets.orchestration.run_record import planned_run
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


def build_resources(
    project: Project, *, is_schema_applied: bool = False, has_options: bool = False
) -> dict[str, dg.ResourceDefinition]:
    # No setting is run config, so no secret can reach the UI or the event log through it.
    @dg.resource(
        description="A connection to the warehouse. It applies changed table files.",
        # Only so that the launchpad offers them. They are read from the run, as tags are.
        required_resource_keys={tags.OPTIONS} if has_options else set(),
    )
    def warehouse(context: dg.InitResourceContext) -> Iterator[Connection]:
        instance, run = context.instance, context.run
        assert instance and run and context.log
        quicken(instance)
        with as_failure(), connect(warehouse_dsn(project.settings)) as connection:
            show_alive(connection, run.run_id)
            tables = (project.catalog, project.settings.calendar)
            if changes := [] if is_schema_applied else apply_schema(connection, *tables):
                context.log.info("\n".join(changes))
            tags.apply_configured_days(instance, run, project.settings)
            open_run(connection, planned_run(instance, project, run))
            try:
                yield connection
            finally:
                with suppress(psycopg.Error):
                    leave_run(connection, run.run_id)

    @dg.resource(description="The Feiqiu API.", required_resource_keys={"warehouse"})
    def feiqiu(context: dg.InitResourceContext) -> Iterator[FeiqiuClient]:
        # A connection of its own: turns end on the client's threads, while this one is writing.
        with (
            as_failure(),
            connect(warehouse_dsn(project.settings)) as turns,
            FeiqiuClient(project.settings, api_turn(turns)) as client,
        ):
            yield client

    options = dg.ResourceDefinition(lambda _: None, tags.RunOptions.to_config_schema())
    return {"warehouse": warehouse, "feiqiu": feiqiu, tags.OPTIONS: options}
