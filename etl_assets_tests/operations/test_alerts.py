"""Each condition and its recovery, as a webhook receives them. Every look is a new `Watch`."""

import json
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest

from etl_assets.days import now
from etl_assets.errors import UsageError
from etl_assets.feiqiu.errors import TokenError
from etl_assets.operations import runs
from etl_assets.operations.alerts.watch import Watch
from etl_assets.operations.daemon_lock import daemon_lock
from etl_assets.quality import repairs
from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.daemon import recent_days
from etl_assets_tests.operations.launching import project_of
from etl_assets_tests.operations.webhook import Webhook
from etl_assets_tests.rig import DAYS, one_day

PAYMENTS = "payment_transactions"
EXPIRED = "The API token has expired or is refused"


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def rig(make_rig, hook):
    return make_rig(alert_urls=hook.url)


def look(rig):
    return Watch(project_of(rig)).look()


def news(rig, hook):
    """Looks twice, since nothing may be said twice."""
    assert look(rig) == look(rig) == []
    return hook.take_titles()


def ran(rig, job, table=None, error=None, stage="load", run_id=None):
    status, run_id = "failed" if error else "succeeded", run_id or str(now())
    runs.open_run(rig.connection, runs.Run(run_id, job, "command", now(), now(), status))
    place = (table, "load") if table else (job, "job")
    step = runs.Step(run_id, *place, now(), now(), status, stage=stage, error=error)
    runs.save_step(rig.connection, step)


def token_ending_in(**time_left):
    claims = json.dumps({"exp": (now() + timedelta(**time_left)).timestamp()})
    return f"header.{urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.signature"


def test_many_failed_runs_are_one_incident_that_other_successes_do_not_end(rig, hook):
    for _ in range(3):
        ran(rig, "load", "dwd_payment", "Bad SQL.", "transform")
        ran(rig, "load", "dwd_refund")
        with ThreadPoolExecutor() as pool:
            list(pool.map(look, [rig] * 3))
    ran(rig, "backup", error="No space left.")
    assert news(rig, hook) == ["The transform stage of a run failed", "The backup job failed"]

    ran(rig, "load", "dwd_payment")
    assert news(rig, hook) == ["Resolved: The transform stage of a run failed"]
    ran(rig, "backup")
    assert news(rig, hook) == ["Resolved: The backup job failed"]
    ran(rig, "backup", error="No space left.")
    assert news(rig, hook) == ["The backup job failed"]


def test_a_table_that_keeps_failing_does_not_hide_a_later_outage(rig, hook):
    title = "The extract stage of a run failed"
    ran(rig, "load", PAYMENTS, "HTTP 404.", "extract")
    assert news(rig, hook) == [title]
    ran(rig, "load", PAYMENTS, "HTTP 500.", "extract", "outage")
    assert news(rig, hook) == []
    ran(rig, "load", "refund_transactions", "No answer.", "extract", "outage")
    look(rig)
    assert "refund_transactions: extract failed: No answer." in hook.messages[0]["message"]
    ran(rig, "load", "member_profiles", "No answer.", "extract", "outage")
    assert news(rig, hook) == [title]


def test_a_blocking_check_and_a_difference_that_nothing_will_repair(rig, hook, tmp_path):
    table = "dws_finance_expense_summary"
    blocking = f"{table} fails its check is_small"
    rig.import_rows("expenses", {"biz_date": DAYS.first, "category": "房租", "amount": 987})
    check = '[checks.is_small]\nblocking = true\nwhere = "true"\nabout = "it is large"\n[checks.'
    own = tmp_path / "own/dws" / f"{table}.sql"
    own.parent.mkdir(parents=True)
    own.write_text(rig.catalog[table].file.read_text().replace("[checks.", check))
    rig.variables["etl_tables_dir"] = own.parents[1]
    rig.init()
    rig.load("settlement_records")
    rig.build(table)
    with daemon_lock(rig.settings):
        look(rig)
    assert "holds it back" in hook.messages[0]["message"]
    assert "987" not in hook.messages[0]["message"]
    own.unlink()
    rig.init()
    rig.build(table)
    assert news(rig, hook) == [blocking, "The data is stale", f"Resolved: {blocking}"]

    rig.load(PAYMENTS)
    rig.sim.change(PAYMENTS, rig.sim.records(PAYMENTS)[0]["id"], pay_amount=Decimal("0.07"))
    rig.check(PAYMENTS)
    assert news(rig, hook) == [f"{PAYMENTS} fails its check matches_api"]


def test_a_token_is_one_incident_from_the_notice_to_its_replacement(rig, hook):
    for hours, expected in [(73, []), (71, ["The API token is about to expire"]), (-1, [EXPIRED])]:
        rig.variables["api_token"] = token_ending_in(hours=hours)
        assert news(rig, hook) == expected
    ran(rig, "load", PAYMENTS, str(TokenError()), "extract")
    rig.variables["api_token"] = token_ending_in(days=30)
    assert news(rig, hook) == []
    ran(rig, "load", PAYMENTS)
    assert news(rig, hook) == [f"Resolved: {EXPIRED}"]


def test_a_refused_deletion_and_a_repair_given_up(rig, hook):
    rig.load(PAYMENTS)
    for record in rig.sim.records(PAYMENTS)[5:]:
        rig.sim.delete(PAYMENTS, record["id"])
    rig.load(PAYMENTS)
    assert news(rig, hook) == [f"A mass deletion in {PAYMENTS} was refused"]
    rig.load(PAYMENTS, accept_deletes=True)
    assert news(rig, hook) == [f"Resolved: A mass deletion in {PAYMENTS} was refused"]

    rig.sim.change(PAYMENTS, rig.sim.records(PAYMENTS)[0]["id"], pay_amount=Decimal("0.07"))
    for _ in range(repairs.MOST_TRIES + 1):
        with daemon_lock(rig.settings):
            assert news(rig, hook) == []
        rig.check(PAYMENTS, days=one_day(DAYS.first))
        repairs.note_launched(rig.connection, repairs.due_repairs(rig.connection, project_of(rig)))
    assert news(rig, hook) == [f"Repairs of {PAYMENTS} were given up"]
    rig.load(PAYMENTS)
    assert news(rig, hook) == [f"Resolved: Repairs of {PAYMENTS} were given up"]


def test_data_is_stale_when_a_closed_day_is_unread_or_a_change_unbuilt(make_rig, hook):
    days = recent_days(3)
    rig = make_rig(Simulator(days.first, size=SMALL), history_start=days.first, alert_urls=hook.url)
    rig.load(days=one_day(days.first))
    assert news(rig, hook) == ["The data is stale"]
    rig.load(days=days)
    assert news(rig, hook) == ["Resolved: The data is stale"]
    rig.connection.execute("update etl_admin.owed_days set noted_at = now() - interval '7 hours'")
    assert news(rig, hook) == ["The data is stale"]


def test_an_unpaid_correction_is_told_without_names_or_amounts(rig, hook):
    corrections = "billiards_dws.dws_assistant_salary_correction"
    rig.connection.execute(
        f"insert into {corrections} (site_id, salary_month, assistant_id, unpaid_amount) "
        "values (7, '2026-02-01', 555, 123.45)"
    )
    look(rig)
    assert "123" not in hook.messages[0]["message"] and "555" not in hook.messages[0]["message"]
    rig.connection.execute(f"truncate {corrections}")
    title = "Pay for 2026-02 has changed since it was closed"
    assert news(rig, hook) == [title, f"Resolved: {title}"]


def test_a_database_that_is_down_ends_no_other_incident(rig, hook):
    ran(rig, "backup", error="No space left.")
    assert news(rig, hook) == ["The backup job failed"]
    dsn, rig.variables["pg_dsn"] = rig.variables["pg_dsn"], f"host={rig.home}"
    assert news(rig, hook) == ["The database cannot be used"]
    rig.variables["pg_dsn"] = dsn
    assert news(rig, hook) == ["Resolved: The database cannot be used"]


def test_a_broken_channel_is_reported_and_caught_up_while_the_other_hears_once(rig, hook):
    with Webhook() as broken:
        broken.is_broken = True
        rig.variables["alert_urls"] = f"{hook.url},{broken.url}"
        for error in ("No space left.", None):
            ran(rig, "backup", error=error)
            [problem] = look(rig)
            assert "channel 2 (JSON)" in problem
            assert hook.SECRET not in problem + (rig.home / "alerts.json").read_text()
        broken.is_broken = False
        assert news(rig, hook) == broken.titles
        assert broken.titles == ["The backup job failed", "Resolved: The backup job failed"]
    assert (rig.home / "alerts.json").read_text() == "[]"


def test_incidents_that_cannot_be_saved_are_still_told_only_once(rig, hook):
    (rig.home / "alerts.new").mkdir()
    ran(rig, "backup", error="No space left.")
    watch = Watch(project_of(rig))
    for _ in range(2):
        [problem] = watch.look()
        assert "Cannot keep the list of incidents" in problem
    assert hook.titles == ["The backup job failed"]


@pytest.mark.parametrize("bad", ["planted", "nosuch://planted"])
def test_a_bad_url_is_named_but_not_shown(rig, hook, caplog, bad):
    rig.variables["alert_urls"] = f"{hook.url}, {bad}"
    with pytest.raises(UsageError, match="ALERT_URLS: number 2") as refusal:
        look(rig)
    assert "planted" not in str(refusal.value) + caplog.text
