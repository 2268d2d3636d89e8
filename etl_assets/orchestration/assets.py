"""One asset per table, made from its spec."""

from typing import Any

import dagster as dg

from etl_assets.feiqiu.source import ApiSource
from etl_assets.feiqiu.tickets import TicketSource
from etl_assets.lineage.own.asset_columns import column_sources
from etl_assets.orchestration import tags
from etl_assets.orchestration.io_manager import Contents
from etl_assets.orchestration.naming import asset_key, days_of, partitions
from etl_assets.project import Project
from etl_assets.tables.spec import (
    BILLS,
    ODS_VERSION_COLUMNS,
    UPDATED_AT,
    ClosedTable,
    Column,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    PythonTable,
    Table,
)


def build_assets(project: Project) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    lineage = _column_lineage(project)
    return [
        _asset(project, table, lineage.get(table.name))
        if project.is_materialisable(table)
        else _external(project, table)
        for table in project.catalog
    ]


def _column_lineage(project: Project) -> dict[str, dg.TableColumnLineage]:
    keys = {table.name: asset_key(table) for table in project.catalog}
    return {
        name: dg.TableColumnLineage(
            {
                column: [dg.TableColumnDep(keys[table], source) for table, source in sources]
                for column, sources in columns.items()
                if sources
            }
        )
        for name, columns in column_sources(project).items()
    }


def _asset(
    project: Project, table: Table, lineage: dg.TableColumnLineage | None
) -> dg.AssetsDefinition:
    def contents(context: dg.AssetExecutionContext) -> Contents:
        if not isinstance(table, OdsTable):
            return Contents(context)
        if table.is_tickets:
            context.instance.add_run_tags(context.run.run_id, {tags.ONLY_TICKETS_LEFT: "true"})
        source = TicketSource if table.is_tickets else ApiSource
        days, halls = days_of(context.partition_key_range), tags.halls_in(context.run)
        policy = tags.policy_in(context.run)
        return Contents(context, source(context.resources.feiqiu, table, days, halls), policy)

    parents = table.parents if isinstance(table, DerivedTable) else [BILLS] * table.is_tickets
    presentation = _presentation(table)
    if lineage:
        # In the definition, since a result's metadata would be copied to every partition's event.
        presentation["metadata"]["dagster/column_lineage"] = lineage
    asset: dg.AssetsDefinition = dg.asset(
        **presentation,
        deps=[asset_key(project.catalog[name]) for name in sorted(parents)],
        partitions_def=partitions(project),
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={"feiqiu"} if isinstance(table, OdsTable) else set(),
        # Tickets take a request per bill and feed no figure, so everything else goes first.
        op_tags={"dagster/priority": "-1"} if table.is_tickets else None,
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
    elif isinstance(table, ClosedTable):
        group = "closed_payrolls"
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
