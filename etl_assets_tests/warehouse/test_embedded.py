import os
import shutil
import signal

from etl_assets.warehouse.connection import connect, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster
from etl_assets_tests.daemon import wait_for


def test_it_survives_a_crash_and_starts_afresh_when_its_folder_is_deleted(tmp_path):
    home = tmp_path / ("long" * 40)
    cluster = EmbeddedCluster(home)
    try:
        with connect(cluster.start()) as connection:
            connection.execute("create table kept as select 1 as n")
        pid = int((home / "postgres/data/postmaster.pid").read_text().split()[0])
        os.kill(pid, signal.SIGQUIT)
        wait_for(lambda: not (home / "postgres/data/postmaster.pid").exists())
        with connect(cluster.start()) as connection:
            assert scalar(connection, "select n from kept") == 1

        shutil.rmtree(home)
        with connect(cluster.start()) as connection:
            assert scalar(connection, "select to_regclass('kept')") is None
    finally:
        cluster.stop()
