"""Reads the metadata database of Airflow 2 or 3: each DAG's schedule, last run and commands."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import sqlalchemy as sa
from cronsim import CronSimError

from etl_assets.errors import EtlError, UsageError
from etl_assets.lineage.model import Unresolved
from etl_assets.lineage.schedules.shell import Shell
from etl_assets.lineage.schedules.timing import Cron, Finding, Interval, Launch, Run, Schedule

# Read-only, and with times that do not depend on how the server is configured.
SESSIONS = {
    "postgresql": ("set transaction read only", "set datestyle = ISO"),
    "mysql": ("set session transaction read only", "set time_zone = '+00:00'"),
    "sqlite": ("pragma query_only = on",),
}
TABLES = ("dag", "serialized_dag", "dag_run", "task_instance")
# Where the Bash and SSH operators keep their command.
COMMAND_FIELDS = ("bash_command", "command")
OUTCOMES = {"success": "succeeded"}
UNTIMED = {
    "NullTimetable": "by hand",
    "OnceTimetable": "once",
    "ContinuousTimetable": "continuously",
    "DatasetTriggeredTimetable": "when its datasets change",
    "AssetTriggeredTimetable": "when its assets change",
}


def read_airflow(url: str) -> Iterator[Finding]:
    with _connect(url) as connection:
        tables = sa.MetaData()
        tables.reflect(connection, only=lambda name, _: name in TABLES, resolve_fks=False)
        if missing := [name for name in TABLES if name not in tables.tables]:
            raise UsageError(f"That is not an Airflow database: it has no table {missing[0]}.")
        dag, serialized, dag_run, task_instance = (tables.tables[name] for name in TABLES)
        is_present = dag.c.is_active if "is_active" in dag.c else ~dag.c.is_stale
        dags = connection.execute(
            sa.select(dag.c.dag_id, dag.c.is_paused, dag.c.next_dagrun_create_after)
            .where(is_present)
            .order_by(dag.c.dag_id)
        ).all()
        # Airflow 3 keeps every version of a DAG.
        age = "created_at" if "created_at" in serialized.c else "last_updated"
        versions = _newest(connection, serialized, ["dag_id"], age, "data", "data_compressed")
        runs = _last_runs(connection, dag_run, "dag_id")
        runs |= _last_runs(connection, task_instance, "dag_id", "task_id")

    documents = {row.dag_id: row.data or _unpacked(row.data_compressed) for row in versions}
    for dag_id, is_paused, next_run in dags:
        place = f"Airflow DAG {dag_id}"
        document = documents.get(dag_id, {}).get("dag", {})
        try:
            schedules = tuple(_schedules(document, place, next_run))
        except (CronSimError, ZoneInfoNotFoundError, ValueError) as error:
            schedules = ()
            yield Unresolved(place, f"its schedule cannot be read: {error}")
        if is_paused:
            schedules = tuple(Schedule(f"{each.text}, paused", place) for each in schedules)
        yield Launch(place, name=dag_id, schedules=schedules, run=runs.get((dag_id,)), is_job=True)
        for task in map(_unwrapped, document.get("tasks", ())):
            run = runs.get((dag_id, task["task_id"]))
            for found in _started_by(task, f"{place}, task {task['task_id']}"):
                if isinstance(found, Launch):
                    found = replace(found, schedules=schedules, run=run)
                yield found


@contextmanager
def _connect(text: str) -> Iterator[sa.Connection]:
    """No message quotes the URL, which may hold a password."""
    try:
        url = sa.make_url(text)
        backend = url.get_backend_name()
        session = SESSIONS[backend]
    except (sa.exc.ArgumentError, ValueError, KeyError):
        raise UsageError(
            "Airflow's URL must be a postgresql://, mysql:// or sqlite:/// one, as in airflow.cfg."
        ) from None
    # The end of such a password would be taken for the host, and be looked up and shown as one.
    if "@" in (url.host or ""):
        raise UsageError("In Airflow's URL, write an @ in the password as %40.")
    if backend == "sqlite":
        # Opened in any other way, a mistyped path would become a new database.
        file = f"file:{quote(url.database or '')}"
        url = url.set(database=file, query={"mode": "ro", "uri": "true"})
    else:
        url = url.set(query={"connect_timeout": "10", **url.query})
    if backend == "postgresql":
        url = url.set(drivername="postgresql+psycopg")
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except (ImportError, sa.exc.ArgumentError) as error:
        raise UsageError(f"Install the driver for {url.drivername}: {error}.") from None
    try:
        with engine.connect() as connection:
            for statement in session:
                connection.exec_driver_sql(statement)
            yield connection
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise EtlError(f"Cannot read Airflow's database: {cause}.") from None


def _newest(
    connection: sa.Connection, table: sa.Table, keys: list[str], time: str, *wanted: str
) -> list[Any]:
    by = [table.c[key] for key in keys]
    last = sa.select(*by, sa.func.max(table.c[time]).label(time)).group_by(*by).subquery()
    same = sa.and_(*(table.c[name] == last.c[name] for name in (*keys, time)))
    columns = [table.c[name] for name in (time, *wanted) if name in table.c]
    return list(connection.execute(sa.select(*by, *columns).join(last, same)))


def _last_runs(connection: sa.Connection, table: sa.Table, *keys: str) -> dict[Any, Run]:
    return {
        tuple(key): Run(_aware(started_at), OUTCOMES.get(state, state or ""), "Airflow")
        for *key, started_at, state in _newest(connection, table, [*keys], "start_date", "state")
    }


def _schedules(document: dict[str, Any], origin: str, next_run: datetime | None) -> list[Schedule]:
    if not document:
        raise ValueError("Airflow has not serialised it")
    timetable = document.get("timetable") or {}
    kind, settings = timetable.get("__type", "").rpartition(".")[2], timetable.get("__var", {})
    zone = settings.get("timezone", document.get("timezone", "UTC"))
    # Airflow 2 stores some schedules as the DAG gave them, and no timetable.
    given = _unwrapped(document.get("schedule_interval"))
    when = settings.get("expressions") or settings.get("expression") or settings.get("delta", given)
    if kind in UNTIMED or (not kind and when is None):
        return [Schedule(UNTIMED[kind or "NullTimetable"], origin)]
    if "timetable" in settings:
        return _schedules({**document, "timetable": settings["timetable"]}, origin, next_run)
    if when in ("@once", "@continuous"):
        return [Schedule(when, origin)]
    if isinstance(when, str | list):
        expressions = [when] if isinstance(when, str) else when
        return [Cron(_seconds_first(text), origin, _zone(zone)) for text in expressions]
    if isinstance(when, int | float) and when > 0:
        step = timedelta(seconds=when)
        text = f"every {step}"
        return [
            Interval(text, origin, step, _aware(next_run)) if next_run else Schedule(text, origin)
        ]
    raise ValueError(f"only Airflow can work out the times of a {kind or 'relativedelta'}")


def _seconds_first(expression: str) -> str:
    """Airflow takes a sixth field for the seconds, where cronsim takes the first."""
    fields = expression.split()
    return " ".join(fields[5:] + fields[:5])


def _started_by(task: dict[str, Any], place: str) -> Iterator[Finding]:
    for field in COMMAND_FIELDS:
        if isinstance(command := task.get(field), str):
            yield from Shell(place, folder=str(task.get("cwd") or "")).read(command)


def _zone(stored: str | int) -> tzinfo:
    return ZoneInfo(stored) if isinstance(stored, str) else timezone(timedelta(seconds=stored))


def _unwrapped(value: Any) -> Any:
    return value.get("__var", value) if isinstance(value, dict) else value


def _unpacked(compressed: bytes) -> Any:
    return json.loads(zlib.decompress(compressed))


def _aware(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
