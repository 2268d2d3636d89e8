"""The integrity report, as `etl check --json` prints it and as it is saved."""

from collections.abc import Iterable, Mapping
from typing import Any

from etl_assets.tables.catalog import Catalog
from etl_assets.warehouse.verdicts import SHOWN, CheckResult, summarise

STAGES = {"ods": "api_ods", "dwd": "ods_dwd", "dws": "dwd_dws"}


def split_warnings(
    catalog: Catalog, results: Iterable[CheckResult]
) -> tuple[list[CheckResult], list[CheckResult]]:
    """What is wrong or unverified, and what is only a warning, as all that concerns tickets is."""
    serious: list[CheckResult] = []
    warnings: list[CheckResult] = []
    for result in results:
        is_warning = result.status == "warning" or catalog[result.table_name].is_tickets
        (warnings if is_warning else serious).append(result)
    return serious, warnings


def integrity_report(
    catalog: Catalog,
    found: list[CheckResult],
    remaining: list[CheckResult],
    errors: Mapping[str, str],
    notes: list[str],
) -> dict[str, Any]:
    """`found` is what the check found, and `remaining` is what holds after any repair."""
    serious, warnings = split_warnings(catalog, remaining)

    def problems(results: list[CheckResult]) -> list[dict[str, Any]]:
        return [
            {
                "stage": STAGES[catalog[result.table_name].layer],
                **_place(result),
                "missing": result.missing,
                "changed": result.changed,
                "extra": result.extra,
                "sample_keys": result.sample_keys[: 2 * SHOWN],
                "check": result.check_name,
                "reason": result.reason,
            }
            for result in split_warnings(catalog, results)[0]
            if result.status == "failed"
        ]

    unverified = [_place(r) | {"reason": r.reason} for r in serious if r.status == "unverified"]
    unverified += [{"table": name, "reason": message} for name, message in errors.items()]
    return {
        "ok": not serious and not errors,
        "problems": problems(found),
        "remaining": problems(remaining),
        "unverified": unverified,
        "warnings": [finding.text for finding in summarise(warnings)] + notes,
    }


def _place(result: CheckResult) -> dict[str, Any]:
    return {"table": result.table_name, "site_id": result.site_id, "day": str(result.day)}
