"""A warehouse that an earlier release wrote opens whole."""

import lzma
from decimal import Decimal
from pathlib import Path

import pytest

from etl_assets.backup.dump import run_dump, stored_tables
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version
from etl_assets_tests.backup.contents import columns_of, rows_of
from etl_assets_tests.rig import CATALOG
from etl_assets_tests.upgrade.hall import DAYS, PAYMENTS, edit, new_hall

FIXTURES = {
    int(path.name.split(".")[0].removeprefix("format_")): path
    for path in Path(__file__).parent.glob("format_*.sql.xz")
}
# Steps within a release, in which no user's database was ever left.
NEVER_RELEASED = {1, 2, 4, 5, 6, 7}
# These follow the program's own table files.
REWRITTEN = {"etl_admin.table_definition", "etl_admin.table_input"}
APPENDED_TO = {"etl_admin.migration", "etl_admin.owed_days", "etl_admin.config_history"}


def test_every_earlier_format_has_a_fixture_or_was_never_released():
    undecided = set(range(1, FORMAT_VERSION)) - FIXTURES.keys() - NEVER_RELEASED
    assert not undecided, "Run write_fixture.py on that release, or add it to NEVER_RELEASED."
    assert not NEVER_RELEASED & {*FIXTURES, FORMAT_VERSION}


@pytest.mark.parametrize("version", sorted(FIXTURES))
def test_an_earlier_format_keeps_every_row_and_figure(make_rig, version):
    rig = make_rig(new_hall(), template="template0", history_start=DAYS.first)
    connection = rig.connection
    with lzma.open(FIXTURES[version]) as lines:
        run_dump(connection, lines)
    assert stored_version(connection) == version
    # A figure that is built again may be written again.
    columns = {
        name: [column for column in columns_of(connection, name) if column != "updated_at"]
        for name in set(stored_tables(connection)) - REWRITTEN
    }
    before = {name: rows_of(connection, name, columns[name]) for name in columns}
    derived = {table.relation for table in CATALOG.of(DerivedTable).values()}

    rig.init()

    assert stored_version(connection) == FORMAT_VERSION
    assert rig.init() == []
    for name in columns.keys() - derived:
        after = rows_of(connection, name, columns[name])
        may_grow = name in APPENDED_TO or not before[name]
        assert after >= before[name] if may_grow else after == before[name], name
    rig.build()
    for name in columns.keys() & derived:
        assert rows_of(connection, name, columns[name]) == before[name], name
    kinds = "count(*) filter (where is_gone), count(problem), count(*) filter (where not is_latest)"
    payments = connection.execute(f"select {kinds} from billiards_ods.{PAYMENTS}").fetchone()
    assert payments == (1, 1, 3)
    spent = rig.value("select sum(amount) from billiards_ods.import_expenses_current")
    assert spent == Decimal("1288.55")
    rig.assert_equals_a_rebuild()

    edit(rig.sim)
    assert [name for name, tally in rig.load(days=DAYS).items() if tally.rows_written] == []
