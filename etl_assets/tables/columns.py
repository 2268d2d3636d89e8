"""The columns that any kind of table stores, and which of them dates a row."""

from etl_assets.tables.spec import (
    ODS_VERSION_COLUMNS,
    ClosedTable,
    Column,
    ConfigTable,
    DerivedTable,
    OdsTable,
    StoredTable,
    Table,
)


def columns_of(table: Table) -> tuple[Column, ...]:
    """All but the audit columns, `updated_at` and `undone_at`."""
    if isinstance(table, OdsTable):
        return (*table.columns, *ODS_VERSION_COLUMNS)
    assert isinstance(table, DerivedTable | StoredTable)
    return table.columns


def day_column(table: Table) -> str | None:
    if isinstance(table, DerivedTable):
        return table.day
    if isinstance(table, ClosedTable):
        return "salary_month"
    return "biz_date" if table.is_dated and not isinstance(table, ConfigTable) else None


def is_monthly(table: Table) -> bool:
    """Whether its rows change only by whole months."""
    if isinstance(table, DerivedTable):
        return table.grain == "month"
    return isinstance(table, ClosedTable) or (isinstance(table, ConfigTable) and table.is_pay_rule)
