"""`etl lineage`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.cli.lineage_graph import Airflow, Crontabs, Logs, Manual, load_graph
from etl_assets.cli.lineage_scan import scan
from etl_assets.days import now
from etl_assets.errors import UsageError

app = typer.Typer(
    help="Where each table and column comes from, and what it feeds.", no_args_is_help=True
)
app.command()(scan)


class Format(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    OPENLINEAGE = "openlineage"
    HTML = "html"


@app.command("upstream", help="Show all that a table or column comes from, and when each job ran.")
@app.command("downstream", help="Show all that a table or column feeds, and when each job ran.")
def follow(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="[SCHEMA.]TABLE[.COLUMN]")],
    filters: Annotated[
        bool, typer.Option("--filters", help="Also follow the columns that only filter or join.")
    ] = False,
    depth: Annotated[int | None, typer.Option(min=1, help="Stop after this many steps.")] = None,
    as_json: options.Json = False,
    _crontabs: Crontabs = None,
    _logs: Logs = None,
    _airflow: Airflow = None,
    _manual: Manual = None,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
) -> None:
    from etl_assets.cli.lineage_tree import job_json, job_lines, jobs_in, tree_json, tree_lines
    from etl_assets.cli.terminal import out
    from etl_assets.lineage.lookup import Names
    from etl_assets.lineage.walk import walk

    upstream = context.info_name == "upstream"
    with failure_as_json(as_json):
        _, graph = load_graph()
        start = Names(graph).find(name)
    root = walk(graph, start, upstream=upstream, filters=filters, depth=depth)
    jobs = jobs_in(graph, root, upstream)
    if as_json:
        edges, cards = tree_json(graph, root), [job_json(job, now()) for job in jobs]
        echo_json({"name": graph.label(*start), "edges": edges, "jobs": cards})
        return
    for line in (*tree_lines(graph, root, upstream), *job_lines(jobs, now(), times=1)):
        out.print(line)
    if not jobs and not root.conditions:
        out.print(f"Nothing known {'feeds' if upstream else 'reads'} it.")
    for job in jobs:
        for item in job.unresolved:
            out.print(f"Unresolved in {job.name}: {item}", style="yellow")


@app.command()
def schedules(
    name: Annotated[str, typer.Argument(metavar="[JOB]", help="A part of its name.")] = "",
    as_json: options.Json = False,
    _crontabs: Crontabs = None,
    _logs: Logs = None,
    _airflow: Airflow = None,
    _manual: Manual = None,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
) -> None:
    """Show each job's schedule, next ten run times and last run."""
    from etl_assets.cli.lineage_tree import job_json, job_lines
    from etl_assets.cli.terminal import out
    from etl_assets.lineage.schedules.timing import NEXT_RUNS

    with failure_as_json(as_json):
        _, graph = load_graph()
        jobs = [job for job in graph.jobs.values() if name.casefold() in job.name.casefold()]
        if not jobs:
            raise UsageError(f"No job has {name} in its name.")
    if as_json:
        unresolved = [str(item) for item in graph.unresolved]
        echo_json({"jobs": [job_json(job, now()) for job in jobs], "unresolved": unresolved})
        return
    out.print("Times are in Asia/Shanghai.")
    for line in job_lines(jobs, now(), NEXT_RUNS):
        out.print(line)


@app.command()
def export(
    folder: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="By default reports/lineage under ETL_HOME."),
    ] = None,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="Only this one. Repeatable.")
    ] = None,
    _crontabs: Crontabs = None,
    _logs: Logs = None,
    _airflow: Airflow = None,
    _manual: Manual = None,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
) -> None:
    """Write the whole graph as CSV, .xlsx, OpenLineage JSON and a page to explore."""
    from etl_assets.lineage.export.files import write_exports
    from etl_assets.warehouse.home import make_private_home

    project, graph = load_graph()
    if not folder:
        make_private_home(project.settings.home)
        folder = project.settings.home / "reports" / "lineage"
    for path in write_exports(graph, folder, formats or list(Format), now()):
        typer.echo(path)
    if count := len(graph.all_unresolved()):
        typer.echo(f"Unresolved: {count:,}. The page and the workbook list them.", err=True)


@app.command()
def mapping(
    tables: options.Tables = None,
    file: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="By default it is printed.")
    ] = None,
    _crontabs: Crontabs = None,
    _logs: Logs = None,
    _airflow: Airflow = None,
    _manual: Manual = None,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
) -> None:
    """Write the source-to-target document of every table, in Markdown."""
    from etl_assets.lineage.export.mapping import mapping_document
    from etl_assets.lineage.lookup import Names

    if file and file.suffix.lower() != ".md":
        raise UsageError(f"The document is Markdown, so its name ends in .md, unlike {file.name}.")
    _, graph = load_graph()
    names = Names(graph)
    document = mapping_document(graph, {names.find(table).dataset for table in tables or ()})
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(document, encoding="utf-8")
    typer.echo(file or document)
