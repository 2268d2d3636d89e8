"""Reads payslips with all that is behind them: as paid once closed, and until then as they are."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row
from psycopg.types.json import set_json_loads

from etl_assets.errors import UsageError
from etl_assets.files.rules import Rule
from etl_assets.payroll.parts import (
    RULE_TABLES,
    SOURCES,
    CarriedCorrection,
    ImportedRow,
    Payslip,
    RuleRow,
    Service,
)
from etl_assets.payroll.standing import PAYSLIPS, Standing
from etl_assets.project import Project
from etl_assets.tables.catalog import SHIPPED_TABLES
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.connection import Connection

FORMULAS = "dws_assistant_salary_earned"

Part = TypeVar("Part")


@dataclass(frozen=True)
class Statement:
    """One assistant's month at one hall."""

    assistant_id: int
    # None for someone whose services are all left out.
    payslip: Payslip | None
    services: list[Service]
    imports: list[ImportedRow]
    corrections: list[CarriedCorrection]
    # By table, the rows that bear on this payslip, including bonuses that it missed.
    rules: dict[str, list[Rule]]

    @property
    def counted(self) -> list[Service]:
        return [service for service in self.services if not service.left_out]


@dataclass(frozen=True)
class HallPayroll:
    standing: Standing
    payslips: list[Payslip]
    services: list[Service]
    imports: list[ImportedRow]
    corrections: list[CarriedCorrection]
    rules: list[RuleRow]

    def statement(self, assistant_id: int) -> Statement:
        payslip = next((p for p in self.payslips if p.assistant_id == assistant_id), None)
        services = [row for row in self.services if row.assistant_id == assistant_id]
        rules: dict[str, list[Rule]] = {name: [] for name in RULE_TABLES}
        for row in self.rules:
            if payslip and payslip.tier_name and _bears_on(row, payslip, services):
                rules[row.table_name].append(row.rule)
        return Statement(
            assistant_id,
            payslip,
            services,
            [row for row in self.imports if row.assistant_id == assistant_id],
            [row for row in self.corrections if row.assistant_id == assistant_id],
            rules,
        )


def read_payroll(connection: Connection, standing: Standing) -> HallPayroll:
    """Call this in the `snapshot` that gave the standing."""
    is_closed = standing.closed_at is not None
    return HallPayroll(
        standing,
        read_part(connection, Payslip, standing, as_paid=is_closed),
        read_part(connection, Service, standing, as_paid=is_closed),
        read_part(connection, ImportedRow, standing, as_paid=is_closed),
        read_part(connection, CarriedCorrection, standing, as_paid=is_closed),
        read_part(connection, RuleRow, standing, as_paid=is_closed),
    )


def read_part(
    connection: Connection, part: type[Part], standing: Standing, *, as_paid: bool
) -> list[Part]:
    source = SOURCES[part]
    paid = f"""
        select * from billiards_dws.{source.closed_table} where site_id = $1 and salary_month = $2
    """
    cursor = connection.cursor(row_factory=dict_row)
    set_json_loads(partial(json.loads, parse_float=Decimal), cursor)
    rows: list[dict[str, Any]] = cursor.execute(
        f"select * from ({paid if as_paid else source.open_query}) as part order by {source.order}",
        [standing.site_id, standing.month],
    ).fetchall()
    names = {field.name for field in fields(part)}  # type: ignore[arg-type]
    return [part(**{name: row[name] for name in names & row.keys()}) for row in rows]


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """One view of the warehouse, whatever loads meanwhile. The caller's transaction will do."""
    is_outermost = connection.info.transaction_status == TransactionStatus.IDLE
    with connection.transaction():
        if is_outermost:
            connection.execute("set transaction isolation level repeatable read")
        yield


def require_shipped_payslips(project: Project) -> None:
    table = project.catalog.of(DerivedTable)[PAYSLIPS]
    if table.file.is_relative_to(SHIPPED_TABLES):
        return
    # A copy from before months could be closed has the formulas, and reads no earnings.
    step = (
        f"Remove it, and make your changes in the file that `etl table copy {FORMULAS}` writes."
        if FORMULAS in table.inputs
        else f"Rename it to {table.file.with_stem(FORMULAS).name}, and change nothing in it."
    )
    raise UsageError(
        f"{table.file} replaces the table that carries corrections, so they would be wrong. "
        f"Pay formulas belong in {FORMULAS}.\n"
        f"  1. {step}\n  2. Run `etl init`, then `etl run --layer dws`."
    )


def _bears_on(row: RuleRow, payslip: Payslip, services: list[Service]) -> bool:
    rule, seconds = row.rule, payslip.effective_seconds
    counted = [service for service in services if not service.left_out]
    if row.table_name == "cfg_performance_tier":
        is_below_next = rule["max_hours"] is None or seconds < rule["max_hours"] * 3600
        return bool(rule["min_hours"] * 3600 <= seconds and is_below_next)
    if row.table_name == "cfg_skill_type":
        skills = {key for service in counted for key in (service.skill_id, service.skill_name)}
        return (rule["skill_id"] or rule["skill_name"]) in skills
    if row.table_name == "cfg_source_code":
        return bool(services)
    levels = {service.assistant_level for service in counted if service.income_seconds}
    return rule["assistant_level"] is None or rule["assistant_level"] in levels
