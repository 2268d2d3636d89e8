"""The imports made so far, and what each of them amounts to per hall and month."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from etl_assets.files.import_file import counted
from etl_assets.tables.spec import ImportTable
from etl_assets.warehouse.connection import Connection


class HallMonth(NamedTuple):
    site_id: int
    month: date

    def __str__(self) -> str:
        return f"hall {self.site_id}, {self.month:%Y-%m}"


class PastImport(NamedTuple):
    import_id: int
    kind: str
    source_file: str
    imported_at: datetime
    is_undone: bool
    site_ids: list[int]
    first_day: date
    last_day: date
    rows: int
    rows_counting: int
    # Of the kind's first amount column.
    total: Decimal

    @property
    def state(self) -> str:
        if self.is_undone:
            return "undone"
        if self.rows_counting < self.rows:
            return "partly replaced" if self.rows_counting else "replaced"
        return "counts"


def past_imports(connection: Connection, tables: Iterable[ImportTable]) -> list[PastImport]:
    found = []
    for table in tables:
        rows = connection.execute(
            f"""
            select
                import_id, $2::text, imports.source_file, imported_at,
                imports.undone_at is not null, array_agg(distinct site_id),
                min(biz_date), max(biz_date),
                count(*), count(*) filter (where stored.undone_at is null),
                sum("{table.amounts[0].name}")
            from etl_admin.imports inner join {table.relation} as stored using (import_id)
            where table_name = $1
            group by imports.import_id
            """,
            [table.name, table.kind],
        )
        found += [PastImport(*row) for row in rows]
    return sorted(found)


def by_hall_month(rows: Iterable[Mapping[str, Any]]) -> dict[HallMonth, list[Mapping[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[HallMonth(row["site_id"], row["biz_date"].replace(day=1))].append(row)
    return dict(sorted(groups.items()))


def totals_in_words(table: ImportTable, rows: list[Mapping[str, Any]]) -> str:
    """`3 rows, amount 1,200.50 (reward 1,000.00, fine 200.50)`."""

    def total(name: str, of: Iterable[Mapping[str, Any]]) -> str:
        return f"{sum(row[name] or 0 for row in of):,.2f}"

    sums = [f"{column.headings[0]} {total(column.name, rows)}" for column in table.amounts]
    parts = [
        f"{value} {total(table.amounts[0].name, (r for r in rows if r[column.name] == value))}"
        for column in table.sheet_columns
        for value, *_ in column.choices
    ]
    return ", ".join([counted(len(rows), "row"), *sums]) + (f" ({', '.join(parts)})" * bool(parts))
