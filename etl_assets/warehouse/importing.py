"""Stores a spreadsheet's rows or takes them back, and owes the days on which that changes anything.

One rule decides everything: a row counts unless its import is undone, or a later import that
replaces and is not undone has rows in the same hall and month.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256
from typing import Any, Literal

from psycopg.rows import dict_row

from etl_assets.days import BusinessCalendar, as_ranges
from etl_assets.errors import UsageError
from etl_assets.files.import_file import ImportFile, ImportRow, counted
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ImportTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, copy_rows, scalar
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.import_history import by_hall_month, totals_in_words

# What to do where a hall and month already hold rows.
Overlap = Literal["ask", "add", "replace"]


@dataclass
class Outcome:
    table: ImportTable
    lines: list[str] = field(default_factory=list)
    # Those on which rows began or ceased to count.
    days: set[date] = field(default_factory=set)


def import_file(
    connection: Connection,
    table: ImportTable,
    calendar: BusinessCalendar,
    file: ImportFile,
    overlap: Overlap = "ask",
) -> Outcome:
    outcome = Outcome(table)
    by_hall = defaultdict(list)
    for row in file.rows:
        by_hall[row["site_id"]].append(row)
    with _only_writer(connection, table, calendar):
        hashes = {
            site_id: sha256(json.dumps(sorted(_contents(table, own))).encode()).hexdigest()
            for site_id, own in sorted(by_hall.items())
        }
        repeats = {
            site_id: notice
            for site_id, content_hash in hashes.items()
            if (notice := _repeat_notice(connection, table, site_id, content_hash, overlap))
        }
        # A file that replaces is stored whole, so that it outlives the undoing of an earlier one.
        if overlap == "replace" and len(repeats) < len(hashes):
            repeats = {}
        outcome.lines += repeats.values()
        new = [site_id for site_id in hashes if site_id not in repeats]
        rows = [row for site_id in new for row in by_hall[site_id]]
        if not rows:
            outcome.lines.append("Nothing was changed.")
            return outcome
        if overlap == "ask":
            _refuse_overlap(connection, table, rows)
        stored = [hashes[site_id] for site_id in new]
        import_id = _store(connection, table, file.path.name, rows, stored, overlap == "replace")
        outcome.lines.append(f"Imported as {import_id}. `etl import --undo {import_id}` undoes it.")
        outcome.lines += _month_lines(table, "Added", rows)
        outcome.days = {row["biz_date"] for row in rows}
        _settle(connection, outcome, "Replaced")
    return outcome


def undo_import(
    connection: Connection, catalog: Catalog, calendar: BusinessCalendar, import_id: int
) -> Outcome:
    query = "select table_name from etl_admin.imports where import_id = $1"
    name = scalar(connection, query, import_id)
    if name is None:
        raise UsageError(f"There is no import {import_id}. `etl import --list` shows them.")
    outcome = Outcome(catalog.of(ImportTable)[name])
    with _only_writer(connection, outcome.table, calendar):
        undone = connection.execute(
            "update etl_admin.imports set undone_at = now() "
            "where import_id = $1 and undone_at is null",
            [import_id],
        )
        state = "is undone" if undone.rowcount else "was undone already"
        outcome.lines.append(f"Import {import_id} {state}.")
        _settle(connection, outcome, "Removed")
    return outcome


@contextmanager
def _only_writer(
    connection: Connection, table: ImportTable, calendar: BusinessCalendar
) -> Iterator[None]:
    with table_lock(connection, table, calendar), connection.transaction():
        # Imports of every kind share one series of ids.
        connection.execute("lock table etl_admin.imports in exclusive mode")
        yield


def _contents(table: ImportTable, rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Each row as text that is the same wherever and however the row was written."""
    names = sorted(column.name for column in table.sheet_columns)
    return [
        json.dumps({name: str(row[name]) for name in names if row[name] is not None})
        for row in rows
    ]


def _repeat_notice(
    connection: Connection, table: ImportTable, site_id: int, content_hash: str, overlap: Overlap
) -> str | None:
    """None if the hall's rows are to be stored."""
    same = connection.execute(
        f"""
        select import_id, imports.source_file, bool_and(stored.undone_at is null)
        from etl_admin.imports inner join {table.relation} as stored using (import_id)
        where table_name = $1 and $2 = any(content_hashes) and imports.undone_at is null
            and site_id = $3
        group by imports.import_id order by import_id desc
        """,
        [table.name, content_hash, site_id],
    ).fetchone()
    if same is None:
        return None
    import_id, source_file, all_count = same
    notice = f"The rows for hall {site_id} were already imported, as {import_id} ({source_file})."
    if overlap == "replace" and (
        not all_count or _has_company(connection, table, import_id, site_id)
    ):
        return None
    if all_count:
        return notice
    return f"{notice} A later import replaced some or all of them; --replace puts them back."


def _has_company(connection: Connection, table: ImportTable, import_id: int, site_id: int) -> bool:
    """Whether another import's rows count in the months that this one has for the hall."""
    query = f"""
        select exists (
            select from {table.relation}_current
            where import_id <> $1 and site_id = $2 and date_trunc('month', biz_date) in (
                select date_trunc('month', biz_date) from {table.relation}
                where import_id = $1 and site_id = $2
            )
        )
    """
    return bool(scalar(connection, query, import_id, site_id))


def _refuse_overlap(connection: Connection, table: ImportTable, rows: list[ImportRow]) -> None:
    new = by_hall_month(rows)
    held = connection.cursor(row_factory=dict_row).execute(
        f"""
        select * from {table.relation}_current
        where (site_id, date_trunc('month', biz_date)::date) in (
            select * from unnest($1::bigint[], $2::date[])
        )
        """,
        [[key.site_id for key in new], [key.month for key in new]],
    )
    lines = []
    for key, old in by_hall_month(held).items():
        sources = sorted({(row["import_id"], row["source_file"]) for row in old})
        origin = ", ".join(f"import {import_id} ({name})" for import_id, name in sources)
        lines += [
            f"  {key}",
            f"    stored:    {totals_in_words(table, old)}, from {origin}",
            f"    this file: {totals_in_words(table, new[key])}",
        ]
        if shared := (Counter(_contents(table, old)) & Counter(_contents(table, new[key]))).total():
            lines.append(f"    in both:   {counted(shared, 'row')}, which --add would count twice")
    if lines:
        raise UsageError(
            "\n".join(
                [
                    f"Nothing was loaded, because these months already hold {table.kind}:",
                    *lines,
                    "Give --replace for this file to take their place, or --add to keep both.",
                ]
            )
        )


def _store(
    connection: Connection,
    table: ImportTable,
    source_file: str,
    rows: list[ImportRow],
    content_hashes: list[str],
    replaces: bool,
) -> int:
    # A name that is not valid Unicode, as zips from Windows leave behind, cannot be stored.
    source_file = source_file.encode(errors="replace").decode()
    import_id: int = scalar(
        connection,
        """
        insert into etl_admin.imports (import_id, table_name, source_file, content_hashes, replaces)
        select coalesce(max(import_id), 0) + 1, $1, $2, $3, $4 from etl_admin.imports
        returning import_id
        """,
        table.name,
        source_file,
        content_hashes,
        replaces,
    )
    names = [column.name for column in table.columns]
    stamped = (row | {"import_id": import_id, "source_file": source_file} for row in rows)
    copy_rows(connection, table.relation, names, ([row[name] for name in names] for row in stamped))
    return import_id


def _settle(connection: Connection, outcome: Outcome, verb: str) -> None:
    """Makes each row's `undone_at` follow the rule, and owes every day of the outcome."""
    table = outcome.table
    cursor = connection.cursor(row_factory=dict_row).execute(f"""
        with parts as (
            select distinct import_id, site_id, date_trunc('month', biz_date) as month
            from {table.relation}
        ),
        ruled as (
            select parts.*, undone_at is null and import_id >= coalesce(
                max(import_id) filter (where replaces and undone_at is null)
                    over (partition by site_id, month),
                0
            ) as counts
            from parts inner join etl_admin.imports using (import_id)
        )
        update {table.relation} as stored
        set undone_at = case when not counts then now() end
        from ruled
        where (stored.import_id, stored.site_id, date_trunc('month', biz_date))
            = (ruled.import_id, ruled.site_id, month) and counts <> (stored.undone_at is null)
        returning stored.*
    """)
    changed = cursor.fetchall()
    outcome.lines += _month_lines(table, verb, (row for row in changed if row["undone_at"]))
    outcome.lines += _month_lines(table, "Restored", (r for r in changed if not r["undone_at"]))
    outcome.days |= {row["biz_date"] for row in changed}
    ledger.note_change(connection, table.name, as_ranges(outcome.days))


def _month_lines(table: ImportTable, verb: str, rows: Iterable[ImportRow]) -> list[str]:
    return [
        f"  {verb} in {key}: {totals_in_words(table, group)}."
        for key, group in by_hall_month(rows).items()
    ]
