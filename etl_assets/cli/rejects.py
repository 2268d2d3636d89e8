"""`etl rejects`."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING

import typer

from etl_assets.cli import options
from etl_assets.cli.doctor import fix_lines
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.days import DayRange

if TYPE_CHECKING:
    from etl_assets.doctor.rejects import Unmapped, Unreadable

# A wrongly declared field can have thousands of values. The JSON document has them all.
MOST_VALUES = 20


def rejects(
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """List the records that are set aside and the values that are unmapped."""
    from etl_assets.doctor.rejects import find_rejects

    with failure_as_json(as_json):
        found = find_rejects(options.load_project())
    is_clean = not (found.set_aside or found.unmapped)
    if as_json:
        echo_json({"ok": is_clean, **vars(found)})
    elif is_clean:
        typer.echo("No record is set aside and no value is unmapped.")
    else:
        lines = [*_set_aside_lines(found.set_aside), *_unmapped_lines(found.unmapped)]
        typer.echo("\n".join(lines).strip())
    if not is_clean:
        raise typer.Exit(1)


def _set_aside_lines(groups: list["Unreadable"]) -> Iterator[str]:
    for (table, file, copy), own in groupby(
        groups, lambda it: (it.table, it.file, it.copy_command)
    ):
        yield f"\nSet aside in {table}:"
        for group in own:
            hall = f", hall {group.site_id}" if group.site_id else ""
            days = _days(group.first_day, group.last_day)
            yield f"  {group.problem}: {group.count:,}{hall}{days}"
            # A record with no readable key is known by a hash, which nobody can look up.
            if keys := [key for key in group.sample_keys if "?" not in key]:
                yield f"    Keys include {', '.join(keys)}"
        made_by = f" (`{copy}` makes it)" if copy else ""
        yield f"  Correct the records in the admin site, or {file}{made_by}; see `etl doctor`."


def _unmapped_lines(values: list["Unmapped"]) -> Iterator[str]:
    for table, group in groupby(values, lambda it: it.table):
        own = sorted(group, key=lambda it: -it.count)
        for it in own[:MOST_VALUES]:
            value = "(empty)" if it.value is None else it.value
            halls = ", ".join(map(str, it.site_ids))
            days = _days(it.first_day, it.last_day)
            yield f"\nUnmapped in {table}: {it.field} {value}: {it.count:,}, hall {halls}{days}"
            yield from fix_lines(it.fix)
        if len(own) > MOST_VALUES:
            yield f"\n{table} has {len(own) - MOST_VALUES:,} more; --json lists them all."


def _days(first: date | None, last: date | None) -> str:
    return f", {DayRange(first, last)}" if first and last else ""
