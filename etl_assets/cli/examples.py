"""`etl test`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json

if TYPE_CHECKING:
    from etl_assets.examples.outcome import Outcome, TableResult


def test(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TABLE]...", help="By default every DWD and DWS table."),
    ] = None,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Run tables' examples, and look for results that depend on row order or on the days built."""
    from etl_assets.examples.run import run_tests

    results = []
    with failure_as_json(as_json):
        for result in run_tests(options.load_project(), names or ()):
            results.append(result)
            if not as_json:
                _print_table(result)
    is_ok = not any(result.having("failed") for result in results)
    if as_json:
        echo_json({"ok": is_ok, "tables": results})
    else:
        _print_totals(results)
    if not is_ok:
        raise typer.Exit(1)


def _print_table(result: "TableResult") -> None:
    from etl_assets.cli.terminal import out

    examples, traps = _counts(result.examples), _counts(result.traps)
    out.print(f"{result.table:<38} examples: {examples:<10} traps: {traps}")
    for failure in result.having("failed"):
        where = "at" if failure in result.examples else "on the rows of"
        out.print(f"  FAILED {failure.name} ({where} {failure.place})", style="red")
        for line in failure.details:
            out.print(f"    {line}")
    untried = result.having("untried")
    for why in dict.fromkeys(it.details[0] for it in untried):
        names = ", ".join(it.name for it in untried if it.details[0] == why)
        out.print(f"  Untried, since {why}: {names}.", style="yellow")


def _print_totals(results: list["TableResult"]) -> None:
    from etl_assets.cli.terminal import out

    examples = [outcome for result in results for outcome in result.examples]
    traps = [outcome for result in results for outcome in result.traps]
    out.print(f"\nExamples: {_counts(examples)}. Traps: {_counts(traps)}.")
    for reason, count in Counter(it.no_sample for it in results if it.no_sample).items():
        out.print(f"For {count} of {len(results)} tables there was no sample: {reason}.")
    if any(it.status == "untried" for it in traps):
        out.print("An untried trap has not passed. Examples with more rows and days let it run.")


def _counts(outcomes: list["Outcome"]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items())) or "none"
