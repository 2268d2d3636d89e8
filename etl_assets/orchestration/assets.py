"""One asset per table, made from its spec."""

from typing import Any

import dagster as dg

from etl_assets.feiqiu.source import ApiSource
from etl_assets.feiqiu.tickets import TicketSource
from etl_assets.orchestration.io_manager import Contents
from etl_assets.orchestration.project import Project, asset_key, days_of
from etl_assets.tables.spec import (
    BILLS,
    LOADED_DAYS,
    ODS_VERSION_COLUMNS,
    SITE_PROFILES,
    UPDATED_AT,
    Column,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    PythonTable,
    Table,
)

ACCEPT_DELETES_TAG = "etl/accept_deletes"
# Loading bills is what keeps these two up, so their readers come after the bills.
KEPT_BY = {LOADED_DAYS: BILLS, SITE_PROFILES: BILLS}


def build_assets(project: Project) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    return [
        _asset(project, table) if project.is_materialisable(table) else _external(project, table)
        for table in project.catalog
    ]


def _asset(project: Project, table: Table) -> dg.AssetsDefinition:
    def contents(context: dg.AssetExecutionContext) -> Contents:
        if not isinstance(table, OdsTable):
            return Contents(context)
        source = TicketSource if table.shape == "per_bill" else ApiSource
        return Contents(
            context,
            source(context.resources.feiqiu, table, days_of(context.partition_key_range)),
            accept_deletes=context.run.tags.get(ACCEPT_DELETES_TAG) == "true",
        )

    is_tickets = isinstance(table, OdsTable) and table.shape == "per_bill"
    parents = table.inputs if isinstance(table, DerivedTable) else [BILLS] if is_tickets else []
    asset: dg.AssetsDefinition = dg.asset(
        **_presentation(table),
        deps=sorted({asset_key(project.catalog[KEPT_BY.get(name, name)]) for name in parents}),
        partitions_def=project.partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={"feiqiu"} if isinstance(table, OdsTable) else set(),
        # Tickets take a request per bill and feed no figure, so everything else goes first.
        op_tags={"dagster/priority": "-1"} if is_tickets else None,
    )(contents)
    return asset


def _external(project: Project, table: Table) -> dg.AssetSpec:
    presentation = _presentation(table)
    if table.name in project.settings.disabled_tables:
        presentation["description"] = f"Not fetched: it is in DISABLED_TABLES. {table.purpose}"
    return dg.AssetSpec(**presentation)


def _presentation(table: Table) -> dict[str, Any]:
    columns: tuple[Column, ...] = table.columns  # type: ignore[attr-defined]
    metadata: dict[str, Any] = {"dagster/table_name": table.relation}
    group: str = table.layer
    if isinstance(table, OdsTable):
        columns = (*columns, *ODS_VERSION_COLUMNS)
        metadata |= {"endpoint": table.endpoint, "shape": table.shape, "scope": table.scope}
    elif isinstance(table, DerivedTable):
        columns = (*columns, UPDATED_AT)
        language = "python" if isinstance(table, PythonTable) else "sql"
        metadata["key"] = ", ".join(table.key)
        metadata["definition"] = dg.MetadataValue.md(f"````{language}\n{table.text}\n````")
    elif isinstance(table, ImportTable | ConfigTable):
        group = "imports" if isinstance(table, ImportTable) else "configuration"
    metadata["dagster/column_schema"] = dg.TableSchema(
        [dg.TableColumn(column.name, column.type, column.about) for column in columns]
    )
    return {
        "key": asset_key(table),
        "description": table.purpose,
        "group_name": group,
        "kinds": {"postgres", "pandas"} if isinstance(table, PythonTable) else {"postgres"},
        "metadata": metadata,
    }
