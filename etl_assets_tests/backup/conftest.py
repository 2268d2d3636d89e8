"""A server as production has one: on a port, where everybody needs a password."""

import random
from dataclasses import dataclass

import pytest

from etl_assets.warehouse.connection import Connection, connect
from etl_assets.warehouse.embedded import EmbeddedCluster


@dataclass
class Server:
    host: str
    cluster: EmbeddedCluster
    admin: Connection


@pytest.fixture(scope="package")
def networked(tmp_path_factory):
    """Opened as docs/operating.md says, on a loopback address of its own."""
    host = f"127.0.{random.randint(1, 254)}.{random.randint(1, 254)}"
    cluster = EmbeddedCluster(tmp_path_factory.mktemp("networked"))
    try:
        with connect(cluster.start()) as connection:
            connection.execute(f"alter system set listen_addresses = '{host}'")
            connection.execute("alter system set fsync = off")
        cluster.stop()
        with connect(cluster.start()) as connection:
            yield Server(host, cluster, connection)
    finally:
        cluster.stop()
