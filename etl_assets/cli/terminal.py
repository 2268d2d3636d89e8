"""What long commands share on the terminal: a progress bar, and troubles in a line each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table as Grid

from etl_assets.quality.report import split_warnings
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import Table
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import CheckResult, summarise

if TYPE_CHECKING:
    from etl_assets.orchestration.io_manager import Progress

# Markup is off, because messages quote text from the API and from users' files.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar(tables: int) -> Iterator["Progress"]:
    columns = (bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(
        *columns, "{task.description}", console=err, transient=True, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=tables)
        begun: set[str] = set()

        def show(table: Table, tally: Tally) -> None:
            begun.add(table.name)
            fetched = f" ({tally.fetched:,} fetched)" if tally.fetched else ""
            bar.update(
                task, completed=min(len(begun), tables) - 1, description=table.name + fetched
            )

        yield show


def print_grid(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """The first column is left-aligned. No cell is cut to fit a narrow terminal or a pipe."""
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        grid.add_column(heading, justify="right" if at else "left")
    for row in rows:
        grid.add_row(*row)
    Console(markup=False, highlight=False, width=200).print(grid)


def print_troubles(
    catalog: Catalog, results: Iterable[CheckResult], errors: Mapping[str, str]
) -> bool:
    """Returns whether any is more than a warning."""
    serious, warnings = split_warnings(catalog, results)
    for finding in summarise(warnings):
        err.print(f"Warning: {finding.text}", style="yellow")
    # An outage strikes every table in the same words, and is one trouble.
    tables: dict[tuple[str, str], list[str]] = defaultdict(list)
    for finding in summarise(serious):
        tables[finding.status.capitalize(), finding.detail].append(finding.table_name)
    for name, message in errors.items():
        tables["Error", f": {message}"].append(name)
    for (status, detail), names in tables.items():
        where = ", ".join(names) if len(names) < 4 else f"{len(names)} tables"
        err.print(f"{status} in {where}{detail}", style="red")
    return bool(tables)
