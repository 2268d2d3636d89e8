"""`etl runs`."""

from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json


def runs(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or the beginning of one.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many runs to list.")] = 20,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """List the newest runs, or show what one run did to each table."""
    from etl_assets.cli import runs_display as display
    from etl_assets.operations.run_report import newest_runs, report_on
    from etl_assets.operations.runs import find_run
    from etl_assets.warehouse.schema import open_warehouse

    with failure_as_json(as_json):
        project = options.load_project()
        with open_warehouse(project) as connection:
            if run_id is None:
                reports = newest_runs(connection, project, limit)
            else:
                reports = [report_on(connection, project, find_run(connection, run_id))]
    if run_id is None and as_json:
        listed = [display.run_document(report) for report in reports]
        echo_json({"summary": display.summary(reports), "runs": listed})
    elif run_id is None:
        display.print_list(reports)
    elif as_json:
        echo_json(display.run_document(reports[0]) | display.detail_document(reports[0]))
    else:
        display.print_detail(reports[0])
