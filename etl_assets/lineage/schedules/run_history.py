"""When each of our own tables was last written, if there is a warehouse to ask."""

from etl_assets.lineage.schedules.timing import Run
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import connect, warehouse_dsn
from etl_assets.warehouse.ddl import exists
from etl_assets.warehouse.embedded import EmbeddedCluster

LAST_RUNS = """
    select distinct on (table_name) table_name, started_at, error is null
    from etl_admin.table_run
    where action = 'load' and status <> 'running'
    order by table_name, started_at desc
"""
LAST_SEEDS = "select table_name, max(seeded_at), true from etl_admin.config_history group by 1"


def last_runs(settings: Settings) -> dict[str, Run]:
    if settings.pg_dsn is None and not EmbeddedCluster(settings.home).exists():
        return {}
    with connect(warehouse_dsn(settings)) as connection:
        if not exists(connection, "etl_admin.run"):
            return {}
        return {
            name: Run(started_at, "succeeded" if succeeded else "failed", "run history")
            for query in (LAST_RUNS, LAST_SEEDS)
            for name, started_at, succeeded in connection.execute(query)
        }
