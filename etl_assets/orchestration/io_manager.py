"""The Postgres IO manager. Assets say what a table holds, and this does all the writing."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field

import dagster as dg

from etl_assets.days import DayRange
from etl_assets.feiqiu.source import ApiSource
from etl_assets.feiqiu.tickets import TicketSource
from etl_assets.orchestration import tags
from etl_assets.orchestration.check_results import show_build
from etl_assets.orchestration.dagster_internals import PARTITION_ROWS, materialise_earlier_days
from etl_assets.orchestration.naming import days_of
from etl_assets.orchestration.steps import StepRecorder
from etl_assets.project import Project
from etl_assets.records.read import Read
from etl_assets.tables.spec import DerivedTable, Table
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, analyze_if_grown
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.row_counts import live_rows, live_rows_by_day
from etl_assets.warehouse.sync import sync_table
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.ticket_load import load_tickets

# Told of each step as it begins, and again after each read that it commits.
Progress = Callable[[Table, Tally], None]


@dataclass(frozen=True)
class Contents:
    """What an asset returns. With no source, a table holds its SELECT, or what was imported."""

    context: dg.AssetExecutionContext
    source: ApiSource | TicketSource | None = None
    policy: LoadPolicy = field(default_factory=LoadPolicy)


class PostgresIOManager(dg.IOManager):
    def __init__(self, project: Project, connection: Connection, progress: Progress) -> None:
        self._project = project
        self._catalog = project.catalog
        self._calendar = project.settings.calendar
        self._connection = connection
        self._progress = progress

    def handle_output(self, context: dg.OutputContext, obj: Contents) -> None:
        table = self._catalog[context.asset_key.path[-1]]
        days = days_of(context.asset_partition_key_range)
        recorder = StepRecorder(obj.context, self._project, self._connection, table, "load")
        tally = recorder.tally
        with recorder.recording():
            self._progress(table, tally)
            for _ in self._write(table, days, obj, recorder):
                recorder.meter.sample()
                self._progress(table, tally)
            analyze_if_grown(self._connection, table.relation, tally.rows_written)
            rows = live_rows_by_day(self._connection, table, days)
            self._describe(obj.context, table, days, rows.get(days.last, 0), recorder)
            materialise_earlier_days(self._connection, context, days, rows)

    def load_input(self, context: dg.InputContext) -> str:
        """Rows stay in Postgres, so a downstream asset is given the name to query."""
        return self._catalog[context.asset_key.path[-1]].relation

    def _write(
        self, table: Table, days: DayRange, contents: Contents, recorder: StepRecorder
    ) -> Iterator[Read]:
        connection, calendar, source = self._connection, self._calendar, contents.source
        if isinstance(source, TicketSource):
            yield from load_tickets(connection, source, calendar, recorder.tally)
        elif source:
            for part in _still_to_read(source, contents.context, recorder):
                yield from load_ods(connection, part, calendar, recorder.tally, contents.policy)
        elif isinstance(table, DerivedTable):
            sync_table(connection, table, [days], calendar, recorder.tally)

    def _describe(
        self,
        context: dg.AssetExecutionContext,
        table: Table,
        days: DayRange,
        rows_on_last_day: int,
        recorder: StepRecorder,
    ) -> None:
        tally, started_at = recorder.tally, recorder.step.started_at
        # What is about the whole run goes to its last day, which the asset's own page shows.
        summary = {f"run/{name}": count for name, count in asdict(tally).items() if count}
        if table.is_dated:
            summary[PARTITION_ROWS] = rows_on_last_day
        else:
            summary["dagster/row_count"] = live_rows(self._connection, table)
        context.add_asset_metadata(summary)
        show_build(context, self._connection, table, started_at)
        found = verdicts.findings(self._connection, [table], days, started_at)
        for finding in verdicts.summarise(found):
            log = context.log.error if finding.status == "failed" else context.log.warning
            log(finding.text)


def _still_to_read(
    source: ApiSource, context: dg.AssetExecutionContext, recorder: StepRecorder
) -> list[ApiSource]:
    if not tags.resumed_by(context.run):
        return [source]
    client, firsts = context.resources.feiqiu, {days.first for _, days in source.scopes() if days}
    return [
        ApiSource(client, source.table, days, halls, continues=days.first not in firsts)
        for halls, days in recorder.unread()
    ]


def build_io_manager(project: Project, progress: Progress) -> dg.IOManagerDefinition:
    @dg.io_manager(
        description="Appends ODS versions by COPY, and syncs DWD and DWS inside Postgres.",
        required_resource_keys={"warehouse"},
    )
    def postgres(context: dg.InitResourceContext) -> PostgresIOManager:
        return PostgresIOManager(project, context.resources.warehouse, progress)

    return postgres
