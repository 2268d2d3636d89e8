"""What each DWS table's SQL reads in order to build one day, by its query plan."""

from collections.abc import Iterator
from typing import Any

from etl_assets.days import BusinessCalendar, DayRange
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.reach import whole_periods
from etl_assets.warehouse.table_rows import parameters_for, queries_of

SLOWEST = 8


def scans(node: dict[str, Any]) -> Iterator[tuple[int, str]]:
    if "Relation Name" in node:
        rows = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        yield round(rows), f"{node['Node Type']} of {node['Relation Name']}"
    for child in node.get("Plans", ()):
        yield from scans(child)


def print_slowest_plans(connection: Connection, day: DayRange) -> None:
    costs = []
    for table in load_catalog().of(DerivedTable).values():
        for query in (*queries_of(table), *(check.bad_rows for check in table.checks)):
            parameters = parameters_for(whole_periods(table, [day])[0], BusinessCalendar(8))
            [plan] = scalar(connection, f"explain (analyze, format json) {query.sql}", *parameters)
            largest = max(scans(plan["Plan"]), default=(0, "nothing"))
            costs.append((plan["Execution Time"], f"{table.name}:{query.first_line}", *largest))
    print(f"One day of {len(costs)} queries and checks: {sum(c[0] for c in costs):.0f} ms")
    for milliseconds, place, rows, scan in sorted(costs, reverse=True)[:SLOWEST]:
        print(f"    {place:<44}{milliseconds:5.0f} ms{rows:10,} rows in its largest scan, a {scan}")
