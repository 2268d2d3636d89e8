"""What must hold after a fault. Each function looks only at the named tables."""

from etl_assets.days import ALL_DAYS
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse import ledger
from etl_assets_tests.chaos.reader import LOOK, NOTHING, WATCHED

UNFINISHED = """
    select run_id, status from dagster.runs where status not in ('SUCCESS', 'FAILURE', 'CANCELED')
    union all select run_id, status from etl_admin.run where ended_at is null
    union all select run_id, table_name from etl_admin.table_run where status = 'running'
"""


def _derived(rig, names):
    return [name for name in rig.catalog.of(DerivedTable) if name in names]


def assert_equals_the_hall(rig, hall, names):
    """Against the simulator's own records and arithmetic."""
    for name, table in rig.catalog.of(OdsTable).items():
        if name in names and table.shape != "per_day" and not table.is_tickets:
            served = {str(rig.sim.key_of(name, record)) for record in rig.sim.records(name)}
            differing = served ^ rig.live_keys(name)
            assert not differing, f"{name} and the API differ in the keys {differing}."
    stored = {tuple(row[:3]): row[3:] for row in rig.connection.execute(LOOK)}
    for (subject, site_id, day), total in hall.totals().items():
        for table in (table for table, watched in WATCHED.items() if watched[0] == subject):
            found = stored.get((table, site_id, day), NOTHING)
            assert found == total, f"{table}, hall {site_id}, {day}: {found}, not {total}."
    days = rig.rows("select * from billiards_dws.dws_finance_daily_summary")
    for row in (row for row in days if row["stat_date"] in hall.span):
        for column, amount in rig.sim.daily_finance(row["site_id"], row["stat_date"]).items():
            assert row[column] == amount, f"{column} should be {amount} in {row}."


def assert_what_is_stale_is_owed(rig, hall, names):
    """The next run builds its days whether they are owed or not, and would hide a lost entry."""
    stale = rig.check(*_derived(rig, names), days=hall.span)
    assert not stale, f"These days differ from their inputs, and are not owed: {stale}."


def assert_nothing_is_left(rig, names):
    owing = ledger.owed(rig.connection).keys() & names
    assert not owing, f"Days are still owed by {owing}."
    unfinished = rig.rows(UNFINISHED)
    assert not unfinished, f"Runs are left unfinished: {unfinished}."
    problems = rig.problems(*names)
    assert not problems, f"Days are failed or unverified: {problems}."


def assert_equals_a_rebuild(rig, names):
    derived, before = _derived(rig, names), rig.contents()
    newest = rig.value("select coalesce(max(entry_id), 0) from etl_admin.owed_days")
    rig.connection.execute(f"truncate {', '.join(rig.catalog[n].relation for n in derived)}")
    rig.build(*derived, days=ALL_DAYS)
    differing = [name for name, rows in rig.contents().items() if rows != before[name]]
    assert not differing, f"A rebuild gives other rows in {differing}."
    # The other tables must go on owing just what the runs made them owe.
    rig.connection.execute("delete from etl_admin.owed_days where entry_id > $1", [newest])
