from datetime import date

from etl_assets.tables.spec import BILLS
from etl_assets_tests.archive.calls import save

DAY = date(2026, 3, 1)
NO_API = {"API_BASE": "", "API_TOKEN": "", "STORE_ID": ""}


def test_files_become_figures_with_no_api_and_show_in_dagster(rig, tmp_path):
    no_database = {"PG_DSN": "", "ETL_HOME": str(tmp_path / "home")}
    done = rig.etl("archive", tmp_path / "in/a", "--end", DAY, **no_database)
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "home").exists()

    # The first of these days is before the first partition.
    loose_days = [date(2026, 2, 26), date(2026, 2, 27)]
    bills = [bill for day in loose_days for bill in rig.sim.records(BILLS, day=day)]
    save(tmp_path / f"in/{BILLS}.json", bills)
    save(tmp_path / "in/holiday.json", [])
    offline = NO_API | {"HISTORY_START": "2026-02-27"}
    done = rig.etl("ingest", tmp_path / "in", **offline)
    assert done.returncode == 1
    assert done.stderr.count("Error") == 1 and "holiday.json matches no table" in done.stderr
    count = str(len(bills) + len(rig.sim.records(BILLS, day=DAY)))
    assert [BILLS, count, count, *"00000"] in [line.split() for line in done.stdout.splitlines()]
    assert "etl run --layer dwd --layer dws" in done.stdout
    materialised = rig.value(
        "select array_agg(partition order by partition) from dagster.event_logs "
        "where dagster_event_type = 'ASSET_MATERIALIZATION' and asset_key like $1",
        f'%"{BILLS}"%',
    )
    assert materialised == ["2026-02-27", "2026-03-01"]

    rig.seed_example()
    rig.build()
    built = rig.rows("select * from billiards_dws.dws_finance_daily_summary order by stat_date")
    gross = {row["stat_date"]: row["gross_amount"] for row in built}
    for day in (*loose_days, DAY):
        assert gross[day] == rig.sim.daily_finance(rig.site_id, day)["gross_amount"] > 0
