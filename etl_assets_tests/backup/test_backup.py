"""Backing up and restoring, through the functions that the commands and the job call."""

import json
import lzma
import os
import random
import resource
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import dagster as dg
import psycopg
import pytest

from etl_assets.backup.backup_file import Backup
from etl_assets.backup.catch_up import days_to_catch_up
from etl_assets.backup.create import create_backup
from etl_assets.backup.dump import run_dump
from etl_assets.backup.restore import restore_backup
from etl_assets.backup.table_files import placing_table_files
from etl_assets.days import SHANGHAI, DayRange, now
from etl_assets.doctor.backups import examine_backups
from etl_assets.doctor.report import Report
from etl_assets.errors import EtlError, UsageError
from etl_assets.orchestration.activity import show_alive
from etl_assets.orchestration.backup_job import backup_definitions
from etl_assets.project import Project
from etl_assets.warehouse.backup_folder import BackupFolder
from etl_assets.warehouse.connection import connect, scalar
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version
from etl_assets.warehouse.programs import find_program
from etl_assets_tests.backup.contents import everything
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.payroll.month_end import MonthEnd, quiet_hall
from etl_assets_tests.rig import CATALOG, DAYS
from etl_assets_tests.sql.payroll_hall import MARCH
from etl_assets_tests.upgrade.test_formats import FIXTURES

PAYMENTS = "payment_transactions"
OWN_FILE = "dwd/dwd_payment.sql"
# Text that means something to COPY and to psql.
AWKWARD = "a\tb\n\\.\nCOPY x (y) FROM stdin;\n\\restrict 台球'"


@pytest.fixture(scope="module")
def source(open_rig, tmp_path_factory):
    tables = tmp_path_factory.mktemp("tables")
    (tables / "dwd").mkdir()
    (tables / OWN_FILE).write_bytes(CATALOG["dwd_payment"].file.read_bytes())
    (tables / "dwd/dwd_payment.test.toml").touch()
    (tables / ".env").write_text("API_TOKEN=beside the tables")
    with open_rig(etl_tables_dir=tables) as rig:
        rig.import_rows("expenses", {"biz_date": DAYS.last, "category": AWKWARD, "amount": 1})
        rig.load(PAYMENTS, "settlement_records")
        rig.build("dwd_payment")
        yield rig


@pytest.fixture(scope="module")
def saved(source):
    """A backup, and what the warehouse held."""
    path = create_backup(source.connection, source.settings, source.home / "kept").path
    return Backup.verified(path), everything(source.connection)


@pytest.fixture
def target(make_rig, source, tmp_path):
    return make_rig(etl_tables_dir=tmp_path / "tables")


def rewritten(backup, path, member, change):
    """A copy that is a sound zip, with other contents."""
    with zipfile.ZipFile(backup.path) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return path


def with_manifest(backup, path, **fields):
    return rewritten(backup, path, "manifest.json", lambda it: json.dumps(json.loads(it) | fields))


def test_all_comes_back_into_a_freshly_initialised_warehouse(saved, source, target):
    backup, contents = saved
    assert stat.S_IMODE(backup.path.stat().st_mode) == 0o600
    assert stat.S_IMODE(backup.path.parent.stat().st_mode) == 0o700
    assert list(backup.table_files) == [OWN_FILE, "dwd/dwd_payment.test.toml"]
    target.variables["history_start"] = "2026-02-01"

    notes = restore_backup(backup, target.settings)

    assert "Warning: The backup was made with HISTORY_START=2026-01-01, unlike now." in notes
    assert everything(target.connection) == contents
    assert target.value("select category from billiards_ods.import_expenses") == AWKWARD
    assert target.init() == []
    assert target.catalog["dwd_payment"].file == target.settings.etl_tables_dir / OWN_FILE
    # The counters came back too, or this version would take a number that is in use.
    target.sim.change(PAYMENTS, target.sim.records(PAYMENTS)[0]["id"], pay_amount=Decimal("0.01"))
    assert target.load(PAYMENTS)[PAYMENTS].changed == 1

    with pytest.raises(UsageError, match="--overwrite"):
        restore_backup(backup, target.settings)
    # Going back from a later release is what --overwrite is for, too.
    target.connection.execute("insert into etl_admin.migration values (999, '')")
    restore_backup(backup, target.settings, overwrite=True)
    assert everything(target.connection) == contents


def test_a_restore_that_is_refused_or_fails_changes_nothing(saved, target, tmp_path, monkeypatch):
    backup, _ = saved
    target.seed("cfg_wage_category", "category,effective_from", "my own,2026-01-01")
    before = everything(target.connection)

    def refused(kind, text, file=backup, overwrite=True, **settings):
        with pytest.raises(kind, match=text):
            restore_backup(file, target.settings.model_copy(update=settings), overwrite=overwrite)
        assert not (tmp_path / "tables" / OWN_FILE).exists()

    refused(UsageError, "cfg_wage_category", overwrite=False)
    refused(UsageError, "BUSINESS_DAY_START_HOUR=8", business_day_start_hour=6)
    refused(UsageError, "Set ETL_TABLES_DIR", etl_tables_dir=None)
    failing = rewritten(backup, tmp_path / "b.zip", "warehouse.sql", lambda it: it + b"select 1/0;")
    refused(psycopg.DataError, "division by zero", Backup.verified(failing))
    target.connection.execute("create view public.mine as table billiards_dwd.dwd_refund")
    refused(UsageError, "would drop public.mine")
    monkeypatch.setattr("etl_assets.backup.restore.SECONDS_FOR_RUNS_TO_END", 0)
    show_alive(target.connection, "a run between two steps")
    refused(EtlError, "A run is using")

    assert everything(target.connection) == before
    assert target.value("select count(*) from public.mine") == 0


def test_damage_anywhere_is_noticed_or_harmless(saved, tmp_path):
    backup, _ = saved
    whole, chance, path = backup.path.read_bytes(), random.Random(1), tmp_path / "damaged.zip"
    with backup.dump() as file:
        dump = file.read()
    # The zip's directory is at its end.
    places = [*chance.sample(range(len(whole)), 30), *range(len(whole) - 220, len(whole), 3)]
    for at in places:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            found = Backup.verified(path)
        except UsageError:
            continue
        with found.dump() as file:
            assert (replace(found, path=backup.path), file.read()) == (backup, dump)
    for content in (b"", b"not a zip", whole[: len(whole) // 2], whole[:-30]):
        path.write_bytes(content)
        with pytest.raises(UsageError, match="damaged, or is not a backup"):
            Backup.verified(path)


def test_a_sound_zip_with_the_wrong_contents_is_refused(saved, tmp_path):
    backup, path = saved[0], tmp_path / "other.zip"
    with pytest.raises(UsageError, match=r"should have \d+ rows"):
        Backup.verified(rewritten(backup, path, "warehouse.sql", lambda it: it[: len(it) // 2]))
    with pytest.raises(UsageError, match="Upgrade the program"):
        Backup.verified(with_manifest(backup, path, stored_format=FORMAT_VERSION + 1, rows=None))
    with pytest.raises(UsageError, match="table_files"):
        Backup.verified(with_manifest(backup, path, table_files=["dwd/../../outside.py"]))


def test_table_files_in_place_are_never_replaced(tmp_path):
    (tmp_path / "dws").mkdir()
    mine = {"dws/dws_a.sql": b"edited", "dws/dws_b.py": b"rewritten", "dws/dws_c.sql": b"same"}
    # Examples are no rival of their table's file.
    mine["dws/dws_d.test.toml"] = b"examples"
    lacking = {"dws/dws_a.test.toml": b"examples", "dws/dws_d.sql": b"d"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    theirs = {"dws/dws_a.sql": b"a", "dws/dws_b.sql": b"b", "dws/dws_c.sql": b"same"}

    for _ in range(2):
        with placing_table_files(tmp_path, theirs | lacking) as warnings:
            assert len(warnings) == 2

    found = {f"dws/{path.name}": path.read_bytes() for path in (tmp_path / "dws").iterdir()}
    assert found == mine | lacking | {
        "dws/dws_a.sql.restored-1": b"a",
        "dws/dws_b.sql.restored-1": b"b",
    }


def test_a_closed_month_comes_back_closed_and_going_back_before_it_says_so(make_rig):
    hall = MonthEnd(rig := make_rig(quiet_hall()))
    hall.serve(1, MARCH, 10)
    hall.run()
    before = Backup.verified(create_backup(rig.connection, rig.settings, rig.home / "a").path)
    hall.close(MARCH)
    after = Backup.verified(create_backup(rig.connection, rig.settings, rig.home / "b").path)

    notes = restore_backup(before, rig.settings, overwrite=True)
    assert f"What was paid for 2026-03 in hall {rig.site_id} is not in this backup" in notes[-1]
    assert hall.paid(MARCH) == {}

    assert "What was paid" not in str(restore_backup(after, rig.settings, overwrite=True))
    assert hall.paid(MARCH) == {1: 10 * 70 + 1000}
    with pytest.raises(psycopg.Error, match="cannot be changed"):
        rig.connection.execute("delete from billiards_dws.closed_payslip")


def test_a_load_during_a_backup_neither_waits_nor_shows_in_it(source, target):
    before = everything(source.connection)
    source.sim.change(PAYMENTS, source.sim.records(PAYMENTS)[1]["id"], pay_amount=Decimal("0.02"))
    dsn = source.variables["pg_dsn"]
    held = "billiards_dws.dws_platform_settlement"
    is_dumping = "select true from pg_locks where relation = $1::regclass and not granted"

    with ThreadPoolExecutor(1) as pool, connect(dsn) as backing_up, connect(dsn) as holder:
        with holder.transaction():
            holder.execute(f"lock table {held}")
            pending = pool.submit(create_backup, backing_up, source.settings)
            wait_for(lambda: pending.done() or scalar(holder, is_dumping, held))
            assert source.load(PAYMENTS)[PAYMENTS].changed == 1
            assert source.build("dwd_payment")["dwd_payment"].changed == 1
        restore_backup(Backup.verified(pending.result().path), target.settings)

    assert everything(target.connection) == before


def test_only_our_own_old_files_are_pruned_and_only_after_a_good_backup(source, target, tmp_path):
    settings = source.settings.model_copy(update={"backup_dir": tmp_path})
    folder = BackupFolder.of(source.connection, settings)
    old, recent = (folder.file_at(now() - timedelta(hours=hours)) for hours in (169, 167))
    anothers = BackupFolder.of(target.connection, settings).file_at(now() - timedelta(days=30))
    kept = {recent, anothers, old.with_stem(f"{old.stem} (keep)"), tmp_path / "notes.zip"}
    for path in (old, folder.draft, *kept):
        path.touch()

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(EtlError, match="File too large"):
            create_backup(source.connection, settings)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert set(tmp_path.iterdir()) == {old, *kept}

    # Named as DIR, and not BACKUP_DIR, a folder is left alone.
    unpruned = create_backup(source.connection, source.settings, tmp_path).path
    assert old.exists()
    assert {create_backup(source.connection, settings).path, unpruned, *kept} == set(
        tmp_path.iterdir()
    )


def test_an_earlier_format_is_migrated_on_the_way_in(make_rig, target):
    old = make_rig(template="template0")
    with lzma.open(FIXTURES[min(FIXTURES)]) as lines:
        run_dump(old.connection, lines)
    backup = Backup.verified(create_backup(old.connection, old.settings).path)
    assert backup.manifest.stored_format == min(FIXTURES)

    restore_backup(backup, target.settings)

    assert stored_version(target.connection) == FORMAT_VERSION
    query = f"select payload::text from billiards_ods.{PAYMENTS} order by version_id"
    assert target.rows(query) == old.rows(query) != []


def test_the_command_backs_up_despite_a_broken_table_file(target):
    broken = target.settings.etl_tables_dir / "dws" / "dws_broken.sql"
    broken.parent.mkdir(parents=True)
    broken.write_bytes(b"selec \xff")
    before = everything(target.connection)

    result = target.etl("backup", "given")

    assert result.returncode == 0, result.stderr
    assert "dws_broken.sql" in result.stderr
    [path] = (target.home / "given").iterdir()
    assert Backup.verified(path).table_files == {"dws/dws_broken.sql": b"selec \xff"}
    assert target.rows("select pipeline_name, status from dagster.runs") == [
        {"pipeline_name": "backup", "status": "SUCCESS"}
    ]
    assert (
        everything(target.connection)["etl_admin.table_definition"]
        == (before["etl_admin.table_definition"])
    )


def test_the_schedule_asks_for_one_backup_a_day(source, tmp_path):
    settings = source.settings.model_copy(update={"backup_dir": tmp_path})
    [schedule] = backup_definitions(Project(settings, CATALOG)).schedules
    folder = BackupFolder.of(source.connection, settings)

    def at(days, hour):
        return datetime.combine(DAYS.last + timedelta(days), time(hour, 10), SHANGHAI)

    def is_due(moment):
        return bool(
            schedule.evaluate_tick(dg.build_schedule_context(instance, moment)).run_requests
        )

    with dg.instance_for_test() as instance:
        folder.file_at(now() + timedelta(days=400)).touch()
        assert is_due(at(0, 11))
        folder.file_at(at(0, 11)).touch()
        ticks = [at(0, 12), at(1, 10), at(1, 11), at(5, 3)]
        assert list(map(is_due, ticks)) == [False, False, True, True]


def test_catching_up_begins_at_the_first_gap_in_what_was_loaded(source):
    project = Project(source.settings, CATALOG)
    never_loaded = DayRange(project.settings.history_start, DAYS.first - timedelta(1))
    found = days_to_catch_up(source.connection, project, [never_loaded])
    assert found == DayRange(DAYS.first, project.settings.calendar.today())

    with source.connection.transaction(force_rollback=True):
        later = DAYS.last + timedelta(30)
        source.connection.execute("insert into billiards_ods.loaded_days values (1, $1)", [later])
        assert days_to_catch_up(source.connection, project, []).first == later - timedelta(6)
        gap = DayRange(DAYS.last, DAYS.last)
        assert days_to_catch_up(source.connection, project, [gap]).first == DAYS.last


def test_the_doctor_warns_of_old_backups_and_of_a_shared_disk(source, tmp_path):
    def warnings(folder):
        # As for the embedded database, whose place is known.
        settings = source.settings.model_copy(update={"backup_dir": folder, "pg_dsn": None})
        examine_backups(source.connection, settings, report := Report())
        return {finding.kind for finding in report.of("warning")}

    assert warnings(tmp_path / "not yet made") == {"backup_disk"}
    folder = BackupFolder.of(source.connection, source.settings, tmp_path)
    folder.file_at(now() - timedelta(days=2)).touch()
    assert warnings(tmp_path) == {"backup_disk", "backup_age"}
    folder.file_at(now() - timedelta(hours=23)).touch()
    assert warnings(tmp_path) == {"backup_disk"}
    assert warnings(Path("/dev/shm/backups")) == set()


def test_the_servers_own_version_of_a_program_is_chosen(tmp_path, monkeypatch):
    folders = [tmp_path / version for version in ("17.2", "15.9", "16.4")]
    for folder in folders:
        folder.mkdir()
        (folder / "pg_tool").write_text(f"#!/bin/sh\necho 'pg_tool (PostgreSQL) {folder.name}'")
        (folder / "pg_tool").chmod(0o700)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))

    assert find_program("pg_tool", 16) == str(tmp_path / "16.4" / "pg_tool")
    assert find_program("pg_tool", 14) == str(tmp_path / "15.9" / "pg_tool")
    with pytest.raises(EtlError, match="Install PostgreSQL 18"):
        find_program("pg_tool", 18)
