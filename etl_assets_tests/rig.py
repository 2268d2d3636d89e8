"""A simulated hall and a warehouse, driven either directly or through the `etl` command."""

import os
import subprocess
import sys
import tempfile
from datetime import date, datetime
from pathlib import Path

from psycopg.rows import dict_row

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.feiqiu.tickets import TicketSource
from etl_assets.files.seed_files import read_seed_folder
from etl_assets.quality.api_check import check_against_api
from etl_assets.quality.count_check import check_counts
from etl_assets.quality.rebuild_check import check_against_inputs
from etl_assets.settings import Settings
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import copy_rows, quoted, scalar
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.schema import apply_schema
from etl_assets.warehouse.seeding import seed, seed_example
from etl_assets.warehouse.sync import sync_table
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.ticket_load import load_tickets

CATALOG = load_catalog()
ETL = str(Path(sys.executable).with_name("etl"))
TICKETS = "settlement_ticket_details"
# Six days across the end of a month, which is also where the example pay rules change.
DAYS = DayRange(date(2026, 2, 26), date(2026, 3, 3))
CLOCK = datetime(2026, 3, 4, 8)


def one_day(day):
    return DayRange(day, day)


class Rig:
    def __init__(self, simulator, dsn, connection, home, settings):
        self.sim = simulator
        self.site_id = simulator.site_ids[0]
        self.connection = connection
        self.home = home
        self.catalog = CATALOG
        self.variables = {
            "pg_dsn": dsn,
            "api_base": simulator.url,
            "api_token": simulator.token,
            "store_id": ",".join(map(str, simulator.site_ids)),
            "api_rate_limit": 0,
            "api_retry_wait": 0.001,
            "history_start": "2026-01-01",
            "etl_home": home,
            **settings,
        }

    @property
    def settings(self):
        return Settings(_env_file=None, **self.variables)

    def init(self):
        self.catalog = load_catalog(self.settings.etl_tables_dir)
        return apply_schema(self.connection, self.catalog, self.settings.calendar)

    def seed_example(self):
        return seed_example(self.connection, self.catalog)

    def seed(self, table_name, *csv_lines):
        """Replaces a configuration table with these lines of CSV, header first."""
        folder = Path(tempfile.mkdtemp(dir=self.home))
        (folder / f"{table_name}.csv").write_text("\n".join(csv_lines), encoding="utf-8")
        return seed(self.connection, self.catalog, read_seed_folder(self.catalog, folder), "a test")

    def load(self, *names, days=DAYS, accept_deletes=False):
        """Loads the named ODS tables, or all but tickets. Returns a tally per table."""
        settings, tables = self.settings, self.catalog.of(OdsTable)
        tallies = {name: Tally() for name in names or tables if names or name != TICKETS}
        with FeiqiuClient(settings) as client:
            for name, tally in tallies.items():
                common = (settings.calendar, tally)
                if name == TICKETS:
                    source = TicketSource(client, tables[name], days)
                    list(load_tickets(self.connection, source, *common))
                else:
                    source = ApiSource(client, tables[name], days)
                    list(load_ods(self.connection, source, *common, LoadPolicy(accept_deletes)))
        return tallies

    def build(self, *names, days=None):
        """Builds what the named tables, or all, owe, and `days` too. Returns a tally per table."""
        calendar, tables = self.settings.calendar, self.catalog.of(DerivedTable)
        tallies = {name: Tally() for name in names or tables}
        for name, tally in tallies.items():
            sync_table(self.connection, tables[name], [days] if days else [], calendar, tally)
        return tallies

    def run(self, days=DAYS):
        """Builds only what the load made owed, so a wrong reach shows."""
        return self.load(days=days) | self.build()

    def check(self, *names, days=DAYS, counts=False):
        """Checks the named tables, or all but tickets. Returns where and how they differ."""
        calendar = self.settings.calendar
        with FeiqiuClient(self.settings) as client:
            for table in map(self.catalog.__getitem__, names or self.catalog.tables):
                if isinstance(table, DerivedTable):
                    check_against_inputs(self.connection, table, days, calendar)
                elif isinstance(table, OdsTable) and counts and not table.is_tickets:
                    check_counts(self.connection, client, table, days)
                elif isinstance(table, OdsTable) and not table.is_tickets:
                    check_against_api(self.connection, ApiSource(client, table, days), calendar)
        return [
            (r.table_name, r.day, r.missing, r.changed, r.extra)
            for r in self.problems(*names)
            if r.check_name in (verdicts.MATCHES_API, verdicts.MATCHES_INPUTS)
        ]

    def row_versions(self):
        """Changes whenever a row is written, even with the same values."""
        query = "select array_agg(xmin::text || ctid::text order by ctid) from {}"
        return {table.name: self.value(query.format(table.relation)) for table in self.catalog}

    def import_rows(self, kind, *rows):
        """Stands in for a spreadsheet: each row has `biz_date` and the kind's own columns."""
        relation = f"billiards_ods.import_{kind}"
        import_id = self.value(f"select coalesce(max(import_id), 0) + 1 from {relation}")
        for line, row in enumerate(rows, 2):
            row = {"import_id": import_id, "line": line, "site_id": self.site_id, **row}
            copy_rows(self.connection, relation, row, [row.values()])
            ledger.note_change(self.connection, f"import_{kind}", [one_day(row["biz_date"])])

    def rows(self, query, *parameters):
        return self.connection.cursor(row_factory=dict_row).execute(query, parameters).fetchall()

    def value(self, query, *parameters):
        return scalar(self.connection, query, *parameters)

    def live_keys(self, name):
        query = f"select record_key from billiards_ods.{name}_current"
        return {row["record_key"] for row in self.rows(query)}

    def problems(self, *names):
        """Every check result that is failed or unverified."""
        found = verdicts.findings(
            self.connection, map(self.catalog.__getitem__, names or self.catalog.tables)
        )
        return [result for result in found if result.status != "warning"]

    def contents(self):
        """Every DWD and DWS row, audit timestamps aside."""
        return {
            name: self.connection.execute(
                f"select {quoted(c.name for c in table.columns)} from {table.relation} as t "
                f"order by {quoted(table.key)}, t::text"
            ).fetchall()
            for name, table in self.catalog.of(DerivedTable).items()
        }

    def assert_equals_a_rebuild(self):
        """Empties every DWD and DWS table, builds them in one go, and expects the same rows."""
        assert ledger.owed(self.connection) == {}
        before = self.contents()
        relations = ", ".join(table.relation for table in self.catalog.of(DerivedTable).values())
        self.connection.execute(f"truncate {relations}")
        self.build(days=ALL_DAYS)
        for name, rows in self.contents().items():
            assert before[name] == rows, name

    def environment(self, **overrides):
        variables = {name.upper(): str(value) for name, value in self.variables.items()}
        # The machine is in yet another time zone.
        return {**os.environ, "TZ": "Pacific/Kiritimati", **variables, **overrides}

    def etl(self, *arguments, **overrides):
        return subprocess.run(
            [ETL, *map(str, arguments)],
            env=self.environment(**overrides),
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=300,
        )
