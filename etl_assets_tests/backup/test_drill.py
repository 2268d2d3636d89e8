"""Production, start to finish: an ordinary role, a scheduled backup, total loss, and recovery.

The token and the database's password are planted, and looked for in all that is left behind.
"""

import ipaddress
import os
import shutil
import stat
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from unittest.mock import patch
from urllib.parse import quote

import dagster as dg
import psutil
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    ScheduleInstigatorData,
)
from psycopg.conninfo import make_conninfo

from etl_assets.days import ONE_DAY, BusinessCalendar, DayRange
from etl_assets.errors import EtlError
from etl_assets.orchestration.backup_job import BACKUP_OP
from etl_assets.orchestration.build import build_definitions
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.naming import asset_key
from etl_assets.project import Project
from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse.connection import connect, scalar
from etl_assets_tests.backup.contents import everything
from etl_assets_tests.daemon import REPOSITORY, etl_up, recent_days, wait_for
from etl_assets_tests.rig import CATALOG, TICKETS, Rig
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

PAYMENTS = "payment_transactions"
# Found in the password however that is escaped.
PLANTED = "Planted7Qx"
PASSWORD = f"{PLANTED} @/%'"
CREATE = "create database hall owner etl"
# These differ between two warehouses that read the same things at different moments.
WHEN_AND_ORDER = ("updated_at", "fetched_at", "version_id")


@dataclass
class Drill:
    rig: Rig
    twin: Rig | None = None
    days: DayRange | None = None
    while_broken: tuple[str, str] | None = None
    # By where it was found.
    left_behind: dict[str, bytes] = field(default_factory=dict)
    listening: list[str] = field(default_factory=list)

    def etl(self, *arguments, status=0, **overrides):
        result = self.rig.etl(*arguments, **overrides)
        assert result.returncode == status, result.stdout + result.stderr
        self.keep(f"the output of {arguments}", result.stdout + result.stderr)
        return result.stdout

    def keep(self, place, content):
        content = content.encode() if isinstance(content, str) else content
        self.left_behind[place] = self.left_behind.get(place, b"") + content

    def keep_home_and_database(self):
        for path in filter(lambda it: it.is_file(), self.rig.home.rglob("*")):
            self.keep(path.name, path.read_bytes())
        query = "select schemaname || '.' || tablename from pg_tables where tableowner = 'etl'"
        for (name,) in self.rig.connection.execute(query).fetchall():
            self.keep(name, self.rig.value(f"select string_agg(t::text, '') from {name} t") or "")

    def keep_our_children(self):
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                self.keep("command lines", " ".join(child.cmdline()))
                sockets = child.net_connections()
                self.listening += [it.laddr.ip for it in sockets if it.status == "LISTEN"]


def after_downtime(rig):
    """Leaves Dagster as if it had been stopped for days, with only the backup's schedule on."""
    location = RegisteredCodeLocationOrigin(REPOSITORY["repositoryLocationName"])
    repository = RemoteRepositoryOrigin(location, REPOSITORY["repositoryName"])
    with open_instance(rig.settings) as instance:
        for schedule in build_definitions(Project(rig.settings, CATALOG)).schedules:
            is_on = schedule.job_name == "backup"
            state = InstigatorState(
                RemoteInstigatorOrigin(repository, schedule.name),
                InstigatorType.SCHEDULE,
                InstigatorStatus.RUNNING if is_on else InstigatorStatus.STOPPED,
                ScheduleInstigatorData(schedule.cron_schedule, time.time() - 3 * 86400),
            )
            instance.add_instigator_state(state)


def let_the_schedule_back_up(drill):
    rig, held = drill.rig, "billiards_dws.dws_platform_settlement"
    is_dumping = (
        "select true from pg_stat_activity "
        "where application_name = 'pg_dump' and wait_event_type = 'Lock'"
    )
    after_downtime(rig)
    with connect(rig.variables["pg_dsn"]) as holder:
        # Holds pg_dump up, so that its command line is sure to be seen.
        holder.execute(f"begin; lock table {held}")
        with etl_up(rig, schedules=True) as daemon:
            wait_for(lambda: rig.value(is_dumping))
            drill.keep_our_children()
            holder.execute("rollback")
            wait_for(lambda: ("backup", "SUCCESS") in outcomes(daemon))
            drill.while_broken = back_up_with_a_broken_file(rig, daemon)
            drill.keep("the UI", daemon.graphql("{ instance { info } }")["info"])


def back_up_with_a_broken_file(rig, daemon):
    """Returns how the run ended."""
    broken = rig.settings.etl_tables_dir / "dws/dws_broken.sql"
    broken.parent.mkdir()
    broken.write_text("selec")
    daemon.launch("backup", {"ops": {BACKUP_OP: {"config": {"folder": str(rig.home / "spare")}}}})
    wait_for(lambda: outcomes(daemon)[0][1] in ("SUCCESS", "FAILURE"))
    broken.unlink()
    return outcomes(daemon)[0]


def outcomes(daemon):
    return [(run["jobName"], run["status"]) for run in daemon.runs()]


@pytest.fixture(scope="module")
def drill(networked, tmp_path_factory):
    closed, admin = recent_days(4), networked.admin
    early = DayRange(closed.first, closed.widened(-2).last)
    home, backups = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("other_disk")
    home.chmod(0o755)
    admin.execute("create role etl login password $$" + PASSWORD + "$$")
    admin.execute(CREATE)
    dsn = f"postgresql://etl:{quote(PASSWORD, safe='')}@{networked.host}:5432/hall"
    settings = {"history_start": closed.first, "backup_dir": backups}
    settings["etl_tables_dir"] = tmp_path_factory.mktemp("tables")
    # The hall's clock stands still, so that both warehouses are served the same.
    clock = BusinessCalendar(8).end_of(closed.last).replace(tzinfo=None)

    with Simulator(closed.first, clock, size=SMALL) as hall, patch.dict(os.environ):
        rig = Rig(hall, dsn, connect(dsn), home, settings)
        drill = Drill(rig, days=closed)
        for_an_administrator = drill.etl("init").partition("in the database hall:\n")[2]
        with connect(make_conninfo(networked.cluster.dsn, dbname="hall")) as superuser:
            superuser.execute(for_an_administrator.rpartition(";")[0])
        rig.seed_example()
        rig.import_rows("expenses", {"biz_date": early.first, "category": "房租", "amount": 900})
        rig.run(early)
        rig.load(TICKETS, days=early)
        let_the_schedule_back_up(drill)
        drill.etl("run", "--table", PAYMENTS, status=1, API_TOKEN=f"{PLANTED}-refused")
        with pytest.raises(EtlError, match="password authentication failed") as refusal:
            connect(dsn.replace("%40", "wrong"))
        drill.keep("a refused password", str(refusal.value))
        drill.etl("backup", status=1, BACKUP_DIR="/dev/null/backups")
        drill.keep_home_and_database()
        rig.connection.close()

        admin.execute("alter database hall rename to twin")
        shutil.rmtree(home)
        home.mkdir()
        admin.execute(CREATE)
        edited, deleted, *_ = (record["id"] for record in hall.records(PAYMENTS, day=early.last))
        hall.change(PAYMENTS, edited, pay_amount=Decimal("0.07"))
        hall.delete(PAYMENTS, deleted)
        [backup] = backups.iterdir()
        drill.etl("restore", backup)

        twin_dsn = make_conninfo(dsn, dbname="twin")
        with connect(dsn) as rig.connection, connect(twin_dsn) as twin_connection:
            drill.keep_home_and_database()
            with zipfile.ZipFile(backup) as archive:
                drill.keep("the backup", b"".join(map(archive.read, archive.namelist())))
            drill.twin = Rig(hall, twin_dsn, twin_connection, home, settings)
            yield drill


def test_every_table_equals_that_of_a_warehouse_that_was_never_lost(drill):
    rig, twin = drill.rig, drill.twin
    twin.run(rig.settings.history)
    twin.load(TICKETS, days=rig.settings.history)

    restored, expected = (everything(it.connection, WHEN_AND_ORDER) for it in (rig, twin))

    for table in CATALOG:
        assert restored[table.relation] == expected[table.relation], table.name
    # The books know nothing of the expense on the first day.
    assert_finance_equals_the_books(rig, DayRange(drill.days.first + ONE_DAY, drill.days.last))
    assert rig.value("select sum(amount) from billiards_ods.import_expenses_current") == 900


def test_the_restore_itself_shows_the_backups_days_in_the_ui(drill):
    with open_instance(drill.rig.settings) as instance:
        [run] = instance.get_runs(dg.RunsFilter(job_name="restore"))
        for name in (PAYMENTS, "member_profiles", "dws_finance_daily_summary"):
            records = instance.fetch_materializations(asset_key(CATALOG[name]), 100).records
            days = {it.partition_key for it in records if it.run_id == run.run_id}
            assert days == {str(day) for day in list(drill.days)[:2]}, name


def test_the_reader_that_an_administrator_made_works_after_the_restore(drill, networked):
    networked.admin.execute("alter role hall_bi_reader password 'bi'")
    with connect(f"postgresql://hall_bi_reader:bi@{networked.host}:5432/hall") as reader:
        assert scalar(reader, "select count(*) from billiards_dws.dws_finance_daily_summary") == 5
        assert not scalar(reader, "select has_schema_privilege('dagster', 'usage')")


def test_a_table_file_broken_under_etl_up_stops_no_backup(drill):
    assert drill.while_broken == ("backup", "SUCCESS")


def test_no_secret_is_left_anywhere(drill):
    found = drill.left_behind
    assert b"pg_dump" in found["command lines"]
    assert b"dagster" in found["command lines"]
    assert b"API_TOKEN" in found["dagster.event_logs"]
    assert b"billiards_ods" in found["the backup"]
    assert "server.log" in found
    for secret in (PLANTED, drill.rig.sim.token):
        assert [place for place, content in found.items() if secret.encode() in content] == []


def test_only_this_machine_and_this_user_have_access(drill):
    assert drill.listening
    assert all(ipaddress.ip_address(address).is_loopback for address in drill.listening)
    assert stat.S_IMODE(drill.rig.home.stat().st_mode) == 0o700
