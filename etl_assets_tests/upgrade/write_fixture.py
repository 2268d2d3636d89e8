"""Has a release's own code write a small warehouse, and saves the dump beside this file.

python -m etl_assets_tests.upgrade.write_fixture REVISION
"""

import lzma
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from etl_assets.backup.dump import write_dump
from etl_assets.warehouse.connection import connect
from etl_assets.warehouse.embedded import EmbeddedCluster
from etl_assets.warehouse.migrations import stored_version
from etl_assets_tests.upgrade.hall import DAYS, EXPENSES, edit, new_hall

HERE = Path(__file__).parent


def check_out(revision, folder):
    """Laid out as it would be installed. Run from there, it comes before the current code."""
    tar = subprocess.check_output(["git", "archive", revision], cwd=HERE.parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=tar, check=True)
    for name in ("sql", "seeds"):
        (folder / name).rename(folder / "etl_assets" / name)


def fill(folder, dsn):
    def etl(*arguments, status=0):
        program = (
            "import etl_assets.sql as sql, etl_assets.cli.app as app; "
            f"assert all(m.__file__.startswith({str(folder)!r}) for m in (sql, app)); app.main()"
        )
        done = subprocess.run([sys.executable, "-c", program, *arguments], cwd=folder, env=settings)
        assert done.returncode == status, arguments

    with new_hall() as hall:
        settings = {
            "PATH": os.environ["PATH"],
            "ETL_HOME": str(folder / "home"),
            "PG_DSN": dsn,
            "API_BASE": hall.url,
            "API_TOKEN": hall.token,
            "API_RATE_LIMIT": "0",
            "STORE_ID": str(hall.site_ids[0]),
            "HISTORY_START": str(DAYS.first),
        }
        days = ("--start", str(DAYS.first), "--end", str(DAYS.last))
        etl("seed", "--example")
        etl("run", *days)
        (folder / "expenses.csv").write_text(EXPENSES, encoding="utf-8")
        etl("import", "expenses", "expenses.csv")
        edit(hall)
        # The set-aside record fails its day.
        etl("run", *days, status=1)


def main(revision):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        check_out(revision, folder)
        cluster = EmbeddedCluster(folder / "cluster")
        try:
            fill(folder, cluster.start())
            with connect(cluster.dsn) as connection:
                target = HERE / f"format_{stored_version(connection)}.sql.xz"
                with lzma.open(target, "wb") as file:
                    write_dump(connection, file)
        finally:
            cluster.stop()
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
