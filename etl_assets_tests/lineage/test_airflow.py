"""Airflow's metadata, in the tables and JSON shapes that Airflow 2.10 and 3.4 write."""

import json
import socket
import zlib
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from etl_assets.errors import EtlError, UsageError
from etl_assets.lineage.manual import add_manual_edges
from etl_assets.lineage.schedules.airflow import read_airflow
from etl_assets.lineage.schedules.matching import apply_findings
from etl_assets.lineage.schedules.timing import next_runs, shown
from etl_assets_tests.lineage.graphs import NOW, graph_of, scanned

TASK = {"task_id": "load", "cwd": "/nowhere", "bash_command": "kitchen.sh -file=main.kjb -pass=x"}


def at(day, hour):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


def timetable(kind, **settings):
    return {"timetable": {"__type": f"airflow.timetables.{kind}", "__var": settings}}


def fill(url, version):
    cron = timetable("trigger.CronTriggerTimetable", expression="30 2 * * *", timezone="Asia/Tokyo")
    schedules = {
        "nightly": cron | {"tasks": [{"__type": "operator", "__var": TASK}]},
        "paused": cron,
        "removed": cron,
        "custom": timetable("events.EventsTimetable"),
        "often": timetable("trigger.DeltaTriggerTimetable", delta=21600.0),
        "preset": timetable("trigger.CronTriggerTimetable", expression="0 0 * * *", timezone="UTC"),
        "by_hand": timetable("simple.NullTimetable"),
    }
    if version == 2:
        schedules |= {
            "often": {"schedule_interval": {"__type": "timedelta", "__var": 21600.0}},
            "preset": {"schedule_interval": "@daily", "timezone": "UTC"},
            "by_hand": {"schedule_interval": None},
        }
    flag, age = ("is_active", "last_updated") if version == 2 else ("is_stale", "created_at")
    time, tables = sa.DateTime(timezone=True), sa.MetaData()

    def table(name, **columns):
        columns = (sa.Column(*each) for each in {"dag_id": sa.Text, **columns}.items())
        return sa.Table(name, tables, *columns)

    dag = table("dag", is_paused=sa.Boolean, next_dagrun_create_after=time, **{flag: sa.Boolean})
    serialized = table(
        "serialized_dag", data=sa.JSON, data_compressed=sa.LargeBinary, **{age: time}
    )
    runs = table("dag_run", start_date=time, state=sa.Text)
    tasks = table("task_instance", task_id=sa.Text, start_date=time, state=sa.Text)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        tables.create_all(connection)

        def insert(target, *values):
            connection.execute(target.insert().values(values))

        for name, schedule in schedules.items():
            document = {"dag": schedule}
            packed = zlib.compress(json.dumps(document).encode())
            insert(dag, name, name == "paused", at(2, 1), (name == "removed") == (version == 3))
            insert(
                serialized,
                name,
                *((None, packed) if name == "often" else (document, None)),
                at(1, 0),
            )
        if version == 3:
            insert(serialized, "nightly", {"dag": schedules["by_hand"]}, None, datetime(2025, 1, 1))
        for started_at, state in ((at(1, 17), "failed"), (at(1, 1), "success"), (None, "queued")):
            insert(runs, "nightly", started_at, state)
        insert(tasks, "nightly", "load", at(1, 18), "success")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/airflow 库.db"
        return
    with request.getfixturevalue("new_database")("template0") as dsn:
        query = conninfo_to_dict(dsn)
        yield sa.URL.create("postgresql+psycopg2", query=query).render_as_string()


@pytest.mark.parametrize("version", [2, 3])
def test_schedules_and_last_runs(url, version):
    fill(url, version)
    graph = graph_of(scanned("/copy/main.kjb"))
    apply_findings(graph, read_airflow(url))
    jobs = {job.name: job for job in graph.jobs.values()}
    coming = {
        name: list(map(shown, next_runs(job.schedules, NOW)[:2])) for name, job in jobs.items()
    }
    assert coming == {
        "main": ["2026-03-03 01:30", "2026-03-04 01:30"],
        "nightly": ["2026-03-03 01:30", "2026-03-04 01:30"],
        "often": ["2026-03-02 15:00", "2026-03-02 21:00"],
        "preset": ["2026-03-03 08:00", "2026-03-04 08:00"],
        "paused": [],
        "custom": [],
        "by_hand": [],
    }
    assert jobs["paused"].planned == "30 2 * * *, paused (Airflow DAG paused)"
    assert str(jobs["nightly"].last_run) == "2026-03-02 01:00 failed (Airflow)"
    assert str(jobs["main"].last_run) == "2026-03-02 02:00 succeeded (Airflow)"
    assert [item.place for item in graph.unresolved] == ["Airflow DAG custom"]


def test_a_manual_job_takes_the_schedule_of_the_dag_of_its_name(tmp_path):
    url, edges, graph = f"sqlite:///{tmp_path}/airflow.db", tmp_path / "edges.csv", graph_of()
    fill(url, 3)
    edges.write_text("source_table,target_table,job\na,b,preset\n")
    add_manual_edges(graph, edges)
    apply_findings(graph, read_airflow(url))
    assert graph.jobs[graph.edges[0].job].planned == "0 0 * * * UTC (Airflow DAG preset)"


def test_a_wrong_url_creates_nothing_and_shows_no_password(tmp_path):
    with pytest.raises(EtlError, match="unable to open"):
        list(read_airflow(f"sqlite:///{tmp_path}/typo.db"))
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "empty.db").touch()
    with pytest.raises(UsageError, match="not an Airflow database"):
        list(read_airflow(f"sqlite:///{tmp_path}/empty.db"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/airflow"
        for start in (
            "postgresql://a:hunter2",
            "postgresql://a:x@hunter2",
            "oracle://a:hunter2",
            "a:hunter2",
        ):
            with pytest.raises(EtlError) as caught:
                list(read_airflow(f"{start}@{place}"))
            assert "hunter2" not in str(caught.value)
