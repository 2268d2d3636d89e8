"""`etl archive`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.operations.chosen_days import chosen_days


def archive(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an archive to finish.")
    ],
    start: options.Start = None,
    end: options.End = None,
    pretty: Annotated[bool, typer.Option("--pretty", help="Indent the JSON.")] = False,
    _env: options.Env = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Save some days as JSON pages, with no database. By default, the last closed day."""
    project = options.load_project()
    from etl_assets.archive.writer import write_archive
    from etl_assets.cli.terminal import err, out, print_grid, print_troubles, progress_bar
    from etl_assets.feiqiu.client import FeiqiuClient

    days = chosen_days(project.settings, start, end)
    with FeiqiuClient(project.settings) as client, progress_bar(len(project.entities)) as progress:
        manifest = write_archive(project, client, folder, days, pretty=pretty, progress=progress)

    records: Counter[str] = Counter()
    for window in manifest.windows:
        records[window.table] += sum(part.records for part in window.parts)
    if records:
        print_grid(["table", "records"], ([name, f"{n:,}"] for name, n in records.items()))
    again = f"`etl archive {folder} --start {days.first} --end {days.last}`"
    if not manifest.complete:
        print_troubles(project.catalog, [], manifest.failures)
        out.print(f"Unfinished: {days}, in {folder}. {again} fetches only what it lacks.")
        raise typer.Exit(1)
    for cause in manifest.failures.values():
        lacking = f"{manifest.tickets_lacking:,} tickets are lacking"
        err.print(f"Warning: {lacking}. {cause} {again} asks for them again.", style="yellow")
    out.print(f"Done: {days}, in {folder}.")
