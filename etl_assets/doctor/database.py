"""Examines the database, and takes from it all that the rest of the examination needs."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import psycopg

from etl_assets.doctor.backups import examine_backups
from etl_assets.doctor.lookups import Lookup, Rules, Use
from etl_assets.doctor.report import Finding, Report
from etl_assets.doctor.stored import Warehouse, read_only, shipped_rules
from etl_assets.errors import EtlError
from etl_assets.project import Project
from etl_assets.tables.spec import ConfigTable, OdsTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version


@dataclass
class Known:
    """With no warehouse, only the shipped rules."""

    rules: Rules
    connection: Connection | None = None
    first_names: dict[str, frozenset[str]] = field(default_factory=dict)
    # By table and mapping.
    uses: dict[tuple[str, str], list[Use]] = field(default_factory=dict)


def examine_database(
    stack: ExitStack, project: Project, lookups: list[Lookup], report: Report
) -> Known:
    """The connection stays open for as long as `stack` does."""
    settings, catalog = project.settings, project.catalog
    known = Known(shipped_rules(catalog))
    report.summary["database"] = "not reachable"
    try:
        known.connection = connection = stack.enter_context(read_only(settings))
        if connection is None:
            report.summary["database"] = "the embedded one does not exist yet; `etl init` makes it"
            return known
        server = f"PostgreSQL {connection.info.server_version // 10000}"
        report.summary["database"] = server
        version = stored_version(connection)
        state = f"format {version}" if version else "no warehouse yet; `etl init` makes it"
        report.summary["database"] = f"{server}, {state}"
        if version:
            warehouse = Warehouse(connection, settings, catalog)
            if version < FORMAT_VERSION or warehouse.outdated:
                message = "The warehouse is behind the program or a table's file. Run `etl init`."
                report.findings.append(Finding("warning", "outdated", message))
            _read(warehouse, project.entities, lookups, known, report)
            examine_backups(connection, settings, report)
    except EtlError as error:
        report.findings.append(Finding("problem", "database", str(error)))
    except psycopg.Error as error:
        message = f"The database says: {error.diag.message_primary or error}."
        report.findings.append(Finding("problem", "database", message))
        known.connection = None
    return known


def _read(
    warehouse: Warehouse,
    tables: list[OdsTable],
    lookups: list[Lookup],
    known: Known,
    report: Report,
) -> None:
    known.rules = warehouse.rules()
    configuration = warehouse.catalog.of(ConfigTable).values()
    if not any(known.rules[table.name] for table in configuration if table.is_pay_rule):
        message = (
            "No pay rules are loaded, so payslips are withheld. See `etl seed --template DIR`."
        )
        report.findings.append(Finding("note", "no_pay_rules", message))
    for table in tables:
        known.first_names[table.name] = warehouse.first_field_names(table)
        if table.name not in warehouse.outdated and (groups := warehouse.set_aside(table)):
            reasons = "; ".join(dict.fromkeys(group.problem for group in groups))
            message = f"ODS holds records that are set aside: {reasons}. `etl rejects` lists them."
            report.findings.append(Finding("problem", "set_aside", message, table.name))
    for lookup in lookups:
        if lookup.table.name not in warehouse.outdated:
            known.uses[lookup.table.name, lookup.mapped_in] = warehouse.uses(lookup)
