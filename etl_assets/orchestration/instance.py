"""The Dagster instance: its home under ETL_HOME, and its storage in the warehouse's database."""

import os
from importlib.resources import files
from pathlib import Path

import dagster as dg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL

from etl_assets.orchestration.dagster_internals import prepare_process
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import advisory_lock, connect, scalar, warehouse_dsn
from etl_assets.warehouse.home import make_private_home

SCHEMA = "dagster"


def dagster_home(settings: Settings) -> Path:
    return settings.home / "dagster"


def open_instance(settings: Settings) -> dg.DagsterInstance:
    """Also points the environment at the instance, for the processes that this one starts."""
    dsn, home = warehouse_dsn(settings), dagster_home(settings)
    with connect(dsn) as connection, advisory_lock(connection, SCHEMA):
        if not scalar(connection, "select to_regnamespace($1)", SCHEMA):
            connection.execute(f"create schema {SCHEMA}")
        make_private_home(settings.home)
        home.mkdir(mode=0o700, exist_ok=True)
        configuration = (files(__package__) / "dagster.yaml").read_bytes()
        path = home / "dagster.yaml"
        if not path.exists() or path.read_bytes() != configuration:
            path.write_bytes(configuration)
        prepare_process()
        os.environ.update(DAGSTER_HOME=str(home), ETL_DAGSTER_PG_URL=_storage_url(dsn))
        # Under the lock, because the first opening creates Dagster's tables.
        return dg.DagsterInstance.from_config(str(home))


def _storage_url(dsn: str) -> str:
    parts = {name: str(value) for name, value in conninfo_to_dict(dsn).items()}
    parts["options"] = f"{parts.get('options', '')} -c search_path={SCHEMA} -c timezone=UTC".strip()
    # SQLAlchemy hides a password when it prints a URL, but not one among the query's parameters.
    user, password = parts.pop("user", ""), parts.pop("password", None)
    # The driver is named because SQLAlchemy would pick psycopg 3, which Dagster breaks on.
    url = URL.create("postgresql+psycopg2", user, password, database="", query=parts)
    return url.render_as_string(hide_password=False)
