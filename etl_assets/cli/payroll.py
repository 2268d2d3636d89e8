"""`etl payroll`."""

from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.cli.payroll_options import Lang, LanguageName, Month

app = typer.Typer(no_args_is_help=True, help="Close a month's payroll, or explain a payslip.")


@app.command()
def close(
    month: Month,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Check a month against the API, and record it as paid. This cannot be undone."""
    project = options.load_project()
    project.settings.require_api()
    from etl_assets.cli.payroll_close import close_and_report

    close_and_report(project, month)


@app.command()
def explain(
    assistant: Annotated[str, typer.Argument(help="An id, a job number or a nickname.")],
    month: Month,
    language: Lang = LanguageName.ZH,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Show how a payslip came about, and what has changed since it was paid."""
    from etl_assets.cli.payroll_explain import as_document, print_explanation
    from etl_assets.payroll import explanation
    from etl_assets.payroll.wording import Words
    from etl_assets.warehouse.schema import open_warehouse

    with failure_as_json(as_json):
        project = options.load_project()
        with open_warehouse(project) as connection:
            found = explanation.explain(connection, project, assistant, month)
    words = Words(language.value)
    if as_json:
        echo_json({"ok": True, "halls": [as_document(item, words) for item in found]})
        return
    for item in found:
        print_explanation(item, words)
