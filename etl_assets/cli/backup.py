"""`etl backup`."""

from pathlib import Path
from typing import Annotated

import typer

from etl_assets.cli.options import Env, PgDsn, StoreId


def backup(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            file_okay=False,
            help="Where to put it. By default BACKUP_DIR, the only folder that is pruned.",
        ),
    ] = None,
    _env: Env = None,
    _dsn: PgDsn = None,
    _halls: StoreId = None,
) -> None:
    """Write the warehouse and your table files to one verified file. Loads may go on meanwhile."""
    from rich.filesize import decimal

    from etl_assets.cli.terminal import err, out
    from etl_assets.files.import_file import counted
    from etl_assets.orchestration.backup_now import back_up_now
    from etl_assets.settings import load_settings

    with err.status("Backing up"):
        saved = back_up_now(load_settings(), folder, lambda text: err.print(f"Warning: {text}"))
    contents = f"{counted(saved.rows, 'row')}, {counted(saved.table_files, 'table file')}"
    out.print(f"Wrote and verified {saved.path} ({decimal(saved.size)}; {contents}).")
    if saved.pruned:
        out.print(f"Removed {counted(saved.pruned, 'backup')} over a week old.")
