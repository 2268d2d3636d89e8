"""`etl lineage` as a user runs it, from a scan to the exports."""

import json
import os
import subprocess

from etl_assets.days import now
from etl_assets.warehouse.tally import Tally, save_tally
from etl_assets_tests.lineage.graphs import NOW
from etl_assets_tests.rig import ETL

REPORT = """<WorkBook><TableDataMap>
<TableData name="paid" class="com.fr.data.impl.DBTableData">
<Connection><DatabaseName><![CDATA[bi]]></DatabaseName></Connection>
<Query><![CDATA[select total from mart.takings]]></Query></TableData></TableDataMap>
<Report name="sheet1"><CellElementList>
<C c="1" r="1"><O t="DSColumn"><Attributes dsName="paid" columnName="total"/></O></C>
</CellElementList></Report></WorkBook>"""
SCRIPT = "insert into mart.takings (total) select sum(pay_amount) from billiards_dwd.dwd_payment"


def test_from_a_report_cell_to_the_api_field_with_no_database(tmp_path):
    def etl(*arguments):
        result = subprocess.run(
            [ETL, "lineage", *arguments],
            env={**os.environ, "ETL_HOME": str(tmp_path / "home")},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    (tmp_path / "takings.cpt").write_text(REPORT)
    (tmp_path / "fill.sql").write_text(SCRIPT)
    (tmp_path / "crontab").write_text("30 2 * * * psql -f /nowhere/fill.sql\n")
    (tmp_path / ".env").write_text("LINEAGE_CRONTABS=crontab\n")
    etl("scan", ".", "--database", "bi")

    lines = [line.strip("│└─ ") for line in etl("upstream", "takings.cpt.B2").splitlines()]
    assert set(lines) >= {
        "mart.takings.total  [takings]",
        "billiards_dwd.dwd_payment.pay_amount  [fill]",
        "/PayLog/GetPayLogListPage.pay_amount",
        "Schedule: 30 2 * * * (cron: crontab, line 1)",
    }
    etl("export", "--out", "out")
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {
        ".csv",
        ".xlsx",
        ".json",
        ".html",
    }
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["lineage"]


def test_our_own_jobs_show_their_schedules_and_last_runs(rig):
    save_tally(rig.connection, "one", "dwd_payment", NOW.replace(hour=9), Tally(), None)
    save_tally(rig.connection, "two", "dwd_payment", NOW, Tally(), "the disk is full")
    began = now()
    result = rig.etl("lineage", "downstream", "GetPayLogListPage.pay_amount", "--json")
    document = json.loads(result.stdout)
    assert [edge["target"] for edge in document["edges"]] == [
        "billiards_ods.payment_transactions.pay_amount",
        "billiards_dwd.dwd_payment.pay_amount",
    ]
    load, build = document["jobs"]
    assert load["last_run"] is None
    assert build["last_run"]["started_at"] == "2026-03-02T12:00:00+08:00"
    assert build["last_run"]["outcome"] == "failed"
    assert len(build["next_runs"]) == 10
    assert min(build["next_runs"]) > began.isoformat()
    assert {time[14:16] for time in build["next_runs"]} == {"05", "20", "35"}
