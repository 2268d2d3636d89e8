"""Tables and examples as a user writes them."""

from etl_assets.examples.run import run_tests
from etl_assets.project import Project
from etl_assets.settings import Settings

IN_RANGE = "where biz_date between :first_day and :last_day"


def daily_table(value, source=f"billiards_dwd.dwd_payment {IN_RANGE}", reach="day", kind="numeric"):
    return f"""/*
purpose = "A figure per hall and day."
key = ["site_id", "stat_date"]
day = "stat_date"

[reach]
dwd_payment = "{reach}"
*/
select
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as stat_date,  -- The day.
    ({value})::{kind} as figure  -- The figure.
from {source}
group by site_id, biz_date
"""


def write(folder, files):
    for name, text in files.items():
        path = folder / name[:3] / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")


def results_of(dsn, folder, *names):
    settings = Settings(_env_file=None, pg_dsn=dsn, etl_tables_dir=folder)
    return {result.table: result for result in run_tests(Project.load(settings), names)}


def statuses(result):
    return {outcome.name: outcome.status for outcome in result.traps}
