"""What a run and its workers agree on: the queue, the message, and the locks in Postgres.

The broker only carries news. Whether a step is wanted, and whether anyone is working on it, are
advisory locks, because those end with their process however it ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from celery import Celery  # type: ignore[import-untyped]
from kombu.exceptions import OperationalError
from redis import RedisError

from etl_assets.errors import EtlError
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import Connection, scalar

TASK = "execute_step"
SECONDS_TO_ANSWER = 5
TIMEOUTS = {"socket_timeout": SECONDS_TO_ANSWER, "socket_connect_timeout": SECONDS_TO_ANSWER}
# These decide what a step does, so a worker takes them from the run. None of them is secret.
RUN_SETTINGS = {
    "store_id",
    "history_start",
    "business_day_start_hour",
    "disabled_tables",
    "api_rate_limit",
    "api_page_size",
    "api_timeout",
    "api_retry_wait",
    "etl_env",
}
IS_HELD = """
    select exists (
        select from pg_locks where locktype = 'advisory' and granted
            and (classid::bigint << 32) | objid::bigint = hashtextextended($1, 0)
    )
"""


@dataclass(frozen=True)
class Order:
    """The whole of a message."""

    run_id: str
    step_key: str
    settings: dict[str, Any]
    attempt: int = 1

    @property
    def name(self) -> str:
        return f"{self.run_id} {self.step_key} {self.attempt}"

    @property
    def wanted(self) -> str:
        """The lock that the run holds while it waits for the step."""
        return f"wanted {self.name}"

    @property
    def claimed(self) -> str:
        """The lock that a worker holds while it does the step."""
        return f"claimed {self.name}"


def try_lock(connection: Connection, name: str) -> bool:
    return bool(scalar(connection, "select pg_try_advisory_lock(hashtextextended($1, 0))", name))


def unlock(connection: Connection, name: str) -> None:
    connection.execute("select pg_advisory_unlock(hashtextextended($1, 0))", [name])


def is_held(connection: Connection, name: str) -> bool:
    return bool(scalar(connection, IS_HELD, name))


def celery_app(settings: Settings, connection: Connection) -> Celery:
    """Its queue is named after the database, so warehouses that share a broker never mix."""
    assert settings.celery_broker_url
    url = settings.celery_broker_url.get_secret_value()
    query = "select system_identifier || '.' || current_database() from pg_control_system()"
    queue = f"feiqiu.{scalar(connection, query)}"
    app = Celery("etl", broker=url, backend=url, set_as_current=False)
    app.conf.update(
        task_default_queue=queue,
        control_exchange=queue,
        # A worker stores each outcome itself, while it still holds the claim.
        task_ignore_result=True,
        # Together, these keep a busy worker from reserving what an idle one could do.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"max_retries": 1, **TIMEOUTS},
        **{f"redis_{name}": seconds for name, seconds in TIMEOUTS.items()},
    )
    return app


def has_workers(app: Celery) -> bool:
    return bool(app.control.ping(timeout=SECONDS_TO_ANSWER, limit=1))


@contextmanager
def naming_the_broker() -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError) as error:
        cause = str(error).rstrip(".")
        raise EtlError(f"Cannot use the broker: {cause}. Check CELERY_BROKER_URL.") from None
