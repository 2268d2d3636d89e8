"""What has changed in a payslip's inputs since its month was closed, and when that was seen."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise
from typing import Any, Literal

from psycopg.rows import dict_row

from etl_assets.days import DayRange, month_end
from etl_assets.files.rules import Rule, days_in_force
from etl_assets.payroll.parts import EVERY_IMPORTED_ROW, IN_MONTH, RULE_TABLES
from etl_assets.payroll.standing import Standing
from etl_assets.payroll.statements import Statement
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.warehouse.config_changes import INERT
from etl_assets.warehouse.config_history import current_rules, recorded_rules, versions
from etl_assets.warehouse.connection import Connection

Values = Mapping[str, Any]
RuleKey = tuple[tuple[str, Any], ...]
Subject = Literal["service", "import", "rule"]

# Only what pay depends on. A service's other fields, such as its customer, never show.
SERVICE_FIELDS = (
    "site_id",
    "assistant_id",
    "create_time",
    "assistant_level",
    "skill_id",
    "skill_name",
    "income_seconds",
    "is_trash",
    "problem",
)
SERVICE_VERSIONS = f"""
    with version as (
        select
            record_key, version_id, fetched_at, site_id, site_assistant_id as assistant_id,
            create_time, assistant_level, skill_id, skill_name, income_seconds, is_trash,
            etl_admin.mask(problem) as problem,
            not is_gone and is_delete is not true as is_live,
            site_id = $1 and site_assistant_id = any($3) and {IN_MONTH.format("biz_date")}
                as is_concerned
        from billiards_ods.assistant_service_records
    )
    select * from version
    where record_key in (select record_key from version where is_concerned)
    order by record_key, version_id
"""
# An import that was replaced counts again when the one that replaced it is undone.
IMPORTED_ROWS = f"""
    select imported.*, imports.imported_at, (
        select max(later.undone_at) from etl_admin.imports as later
        where later.replaces and later.table_name = imports.table_name
    ) as restored_at
    from ({EVERY_IMPORTED_ROW} and assistant_id = $3) as imported
    left join etl_admin.imports using (import_id)
    order by import_id, line
"""


@dataclass(frozen=True)
class Change:
    # None for a rule that was edited in the database, not seeded.
    observed_at: datetime | None
    subject: Subject
    # Which service, imported row or rule.
    key: Values
    # The values that differ. `old` is None for an addition, and `new` for a removal.
    old: Values | None
    new: Values | None


def changes_since_closing(
    connection: Connection,
    catalog: Catalog,
    standing: Standing,
    paid: Statement,
    colleagues: Collection[int],
) -> list[Change]:
    """Oldest first. Changes to the services of `colleagues` are listed too."""
    version_id, import_id, config_version = connection.execute(
        "select service_version_id, import_id, config_version from billiards_dws.closed_payroll "
        "where site_id = $1 and salary_month = $2",
        [standing.site_id, standing.month],
    ).fetchall()[0]
    changes = [
        *_service_changes(connection, standing, [paid.assistant_id, *colleagues], version_id),
        *_import_changes(connection, standing, paid, import_id),
    ]
    for name in RULE_TABLES:
        table = catalog.of(ConfigTable)[name]
        changes += _rule_changes(connection, standing, table, config_version)
    return sorted(changes, key=lambda change: (not change.observed_at, change.observed_at))


def _service_changes(
    connection: Connection, standing: Standing, assistants: list[int], closed_version: int
) -> Iterator[Change]:
    def values(version: Values) -> Values | None:
        return {name: version[name] for name in SERVICE_FIELDS} if version.get("is_live") else None

    cursor = connection.cursor(row_factory=dict_row)
    rows = cursor.execute(SERVICE_VERSIONS, [standing.site_id, standing.month, assistants])
    for service_id, history in groupby(rows, key=lambda row: row["record_key"]):
        for old, new in pairwise([{}, *history]):
            concerned = [version for version in (old, new) if version.get("is_concerned")]
            if concerned and new["version_id"] > closed_version:
                key = {"service_id": service_id}
                key |= {name: concerned[0][name] for name in ("assistant_id", "create_time")}
                yield from _change(new["fetched_at"], "service", key, values(old), values(new))


def _import_changes(
    connection: Connection, standing: Standing, paid: Statement, closed_import: int
) -> Iterator[Change]:
    counted = {(row.import_id, row.line) for row in paid.imports}
    cursor = connection.cursor(row_factory=dict_row)
    for row in cursor.execute(IMPORTED_ROWS, [standing.site_id, standing.month, paid.assistant_id]):
        key = {name: row[name] for name in ("import_id", "source_file", "line")}
        values = {name: row[name] for name in ("biz_date", "kind", "amount")}
        was_paid, is_new = (
            (row["import_id"], row["line"]) in counted,
            row["import_id"] > closed_import,
        )
        if is_new and not was_paid:
            yield Change(row["imported_at"], "import", key, None, values)
        elif not was_paid and not row["undone_at"]:
            yield Change(row["restored_at"], "import", key, None, values)
        if row["undone_at"] and (was_paid or is_new):
            yield Change(row["undone_at"], "import", key, values, None)


def _rule_changes(
    connection: Connection, standing: Standing, table: ConfigTable, closed_version: int
) -> Iterator[Change]:
    seeded = [version for version in versions(connection) if table.name in version.tables]
    at_closing = max((v.number for v in seeded if v.number <= closed_version), default=0)
    history: list[tuple[datetime | None, list[Rule]]] = [
        (None, recorded_rules(connection, table, at_closing)),
        *(
            (version.seeded_at, recorded_rules(connection, table, version.number))
            for version in seeded
            if version.number > closed_version
        ),
        (None, current_rules(connection, table)),
    ]
    for (_, before), (seeded_at, after) in pairwise(history):
        old, new = _in_force(table, before, standing), _in_force(table, after, standing)
        for key in old | new:
            yield from _change(seeded_at, "rule", dict(key), old.get(key), new.get(key))


def _in_force(table: ConfigTable, rules: list[Rule], standing: Standing) -> dict[RuleKey, Values]:
    """The rules of the hall and month. What they say of other months does not count as a change."""
    month = DayRange(standing.month, month_end(standing.month))
    found: dict[RuleKey, Values] = {}
    for rule in rules:
        days = days_in_force(rule) & month
        is_for_pay = RULE_TABLES[table.name].items() <= rule.items()
        if days and is_for_pay and rule["site_id"] in (None, standing.site_id):
            key = {"table_name": table.name}
            key |= {name: rule[name] for name in ("site_id", *table.key) if rule[name] is not None}
            key |= {} if days == month else {"days": str(days)}
            others = (name for name in rule if name not in (*INERT, "site_id", *table.key))
            found[tuple(key.items())] = {name: rule[name] for name in others}
    return found


def _change(
    at: datetime | None, subject: Subject, key: Values, old: Values | None, new: Values | None
) -> Iterator[Change]:
    if old and new:
        differing = [name for name in old if old[name] != new[name]]
        old, new = ({name: side[name] for name in differing} for side in (old, new))
    if old or new:
        yield Change(at, subject, key, old, new)
