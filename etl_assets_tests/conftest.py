"""One real Postgres per test process, and a fresh database and simulator for whoever asks."""

import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest
from psycopg.conninfo import make_conninfo

from etl_assets.days import BusinessCalendar
from etl_assets.settings import Settings
from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse.connection import connect
from etl_assets.warehouse.embedded import EmbeddedCluster
from etl_assets.warehouse.schema import apply_schema
from etl_assets_tests.rig import CATALOG, CLOCK, DAYS, Rig

WAITING = ("test_daemon.py", "test_browser.py", "test_drill.py", "test_embedded.py")

for _name in [name for name in os.environ if name.lower() in Settings.model_fields]:
    del os.environ[_name]


def pytest_collection_modifyitems(items):
    """The daemon's tests mostly wait for its ticks, so they start first, beside the others."""
    items.sort(key=lambda item: item.path.name not in WAITING)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A connection to a cluster that is in another time zone than the hall, as servers are."""
    cluster = EmbeddedCluster(tmp_path_factory.mktemp("cluster"))
    with connect(cluster.start()) as connection:
        for setting in ("fsync = off", "timezone = 'America/Los_Angeles'", "datestyle = 'German'"):
            connection.execute(f"alter system set {setting}")
        connection.execute("select pg_reload_conf()")
        connection.execute("create database initialised")
        with connect(make_conninfo(cluster.dsn, dbname="initialised")) as template:
            apply_schema(template, CATALOG, BusinessCalendar(8))
        yield connection
    cluster.stop()


@pytest.fixture(scope="session")
def new_database(server):
    @contextmanager
    def create(template="initialised"):
        name = f"test_{uuid.uuid4().hex}"
        server.execute(f"create database {name} template {template}")
        yield make_conninfo(server.info.dsn, dbname=name)
        server.execute(f"drop database {name} with (force)")

    return create


@pytest.fixture(scope="session")
def open_rig(new_database, tmp_path_factory):
    """`with open_rig(simulator, **settings) as rig`, for fixtures of any scope."""

    @contextmanager
    def open_(simulator=None, template="initialised", **settings):
        simulator = simulator or Simulator(DAYS.first, CLOCK, size=SMALL)
        with simulator, new_database(template) as dsn, connect(dsn) as connection:
            yield Rig(simulator, dsn, connection, tmp_path_factory.mktemp("home"), settings)

    return open_


@pytest.fixture
def make_rig(open_rig):
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(open_rig(*arguments, **settings))


@pytest.fixture
def rig(make_rig):
    """An empty warehouse, and a small hall that has traded on `DAYS`."""
    return make_rig()
