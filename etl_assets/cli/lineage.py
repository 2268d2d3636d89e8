"""`etl lineage`."""

import typer

from etl_assets.cli.lineage_scan import scan

app = typer.Typer(no_args_is_help=True)
app.command()(scan)
