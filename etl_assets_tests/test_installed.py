"""`etl demo`, installed outside the checkout, and what it leaves in its warehouse."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from etl_assets.tables.spec import ConfigTable, DerivedTable, ImportTable
from etl_assets.warehouse.connection import connect, scalar
from etl_assets_tests.rig import CATALOG

CHECKOUT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PUBLISHED = """
    select table_schema || '.' || table_name, column_name, data_type,
        col_description((table_schema || '.' || table_name)::regclass, ordinal_position),
        obj_description((table_schema || '.' || table_name)::regclass)
    from information_schema.columns where table_schema in ('billiards_dwd', 'billiards_dws')
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's files, committed to a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(CHECKOUT, folder, ignore=ignored, dirs_exist_ok=True)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Test")):
        run(*git, *command)
    return folder


def demo(requirement, folder, days):
    run(UV, "venv", "--python", sys.executable, folder / "venv")
    constraints = ("--constraints", CHECKOUT / "requirements.lock")
    run(UV, "pip", "install", "--python", folder / "venv/bin/python", *constraints, requirement)
    # A configured warehouse and API, which the demo must leave alone.
    (folder / ".env").write_text("PG_DSN=postgresql://127.0.0.1:1/real\nSTORE_ID=not even valid\n")
    path = os.pathsep.join([str(Path(sys.prefix, "postgres/bin")), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"ETL_HOME": "home", "PATH": path}}
    etl = folder / "venv/bin/etl"
    try:
        output = run(etl, "demo", "--no-ui", "--days", days, **options)
        assert "<svg" in Path(folder, re.search("report: (.*)", output)[1]).read_text("utf-8")
        with connect(re.search("psql '(.*)'", output)[1]) as connection:
            yield connection
    finally:
        run(etl, "db", "stop", "--demo", **options)


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    """Installing from git builds the wheel, so this also shows that the wheel lacks no file."""
    yield from demo(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("installed"), days=35)


def test_the_demo_runs_when_installed_from_git(installed):
    assert scalar(installed, "select count(*) from billiards_dws.dws_finance_daily_summary") == 36


def test_nothing_is_empty_without_a_stated_reason_and_everything_is_described(installed):
    fed_by_spreadsheets = {
        table.relation
        for table in CATALOG.of(DerivedTable).values()
        if any(isinstance(CATALOG[name], ImportTable) for name in table.parents)
        and len(table.parents) <= 2
    }
    configuration = {table.relation for table in CATALOG.of(ConfigTable).values()}
    unexplained = []
    for relation, column, _, about, purpose in installed.execute(PUBLISHED).fetchall():
        assert about and purpose, (relation, column)
        rows, filled = installed.execute(
            f'select count(*), count("{column}") from {relation}'
        ).fetchone()
        reason = about if rows else purpose
        is_excused = re.search(r"NULL|[Ee]mpty|no longer sends", reason)
        if not filled and not is_excused and relation not in fed_by_spreadsheets | configuration:
            unexplained.append(f"{relation}.{column}")
    assert unexplained == []


def test_personal_numbers_are_in_clear_only_in_ods(installed):
    secrets = scalar(
        installed,
        """
        select array_agg(distinct value) from (
            select mobile from billiards_ods.member_profiles
            union select member_mobile from billiards_ods.member_balance_changes
            union select substring(nickname, '[0-9]{11}') from billiards_ods.member_profiles
            union select unnest(array[mobile, id_card_no, bank_card_no])
                from billiards_ods.assistant_accounts_master
            union select profile ->> 'business_tel' from billiards_ods.site_profiles
        ) as clear (value) where value is not null
        """,
    )
    assert len(secrets) > 2000
    elsewhere = installed.execute("""
        select format('%I.%I', table_schema, table_name) from information_schema.tables
        where table_schema in ('billiards_dwd', 'billiards_dws', 'etl_admin', 'dagster')
    """).fetchall()
    assert {("billiards_dwd.dim_assistant_ex",), ("dagster.event_logs",)} <= set(elsewhere)
    for (relation,) in elsewhere:
        text = scalar(installed, f"select string_agg(t::text, ' ') from {relation} as t") or ""
        assert set(re.findall(r"[0-9][0-9-]{6,}X?", text)).isdisjoint(secrets), relation
