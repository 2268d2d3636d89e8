"""Runs and their steps, as text and as JSON."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from etl_assets.cli.terminal import out, print_grid
from etl_assets.operations.run_report import RunReport
from etl_assets.operations.runs import SHORT_ID, Run, Step

RUN_HEADINGS = ("run", "job", "launched by", "days", "status", "started", "seconds")
STEP_COUNTS = ("fetched", "added", "changed", "deleted", "requests")


def summary(reports: list[RunReport]) -> dict[str, Any]:
    runs = [report.run for report in reports]
    return {
        "jobs": len(runs),
        **_outcomes(runs),
        "start": min((run.started_at for run in runs), default=None),
        "end": max((run.ended_at for run in runs if run.ended_at), default=None),
    }


def run_document(report: RunReport) -> dict[str, Any]:
    names = ("run_id", "job", "launched_by", "status", "started_at", "ended_at")
    return {
        **{name: getattr(report.run, name) for name in (*names, "first_day", "last_day")},
        "resumes": report.run.parent_run_id,
        "steps": _outcomes(report.steps) | {"not_run": len(report.not_run)},
        "failures": report.failures,
    }


def detail_document(report: RunReport) -> dict[str, Any]:
    elsewhere = ("run_id", "table_name", "stage", "failed_days", "error")
    tables = [
        {"table": step.table_name} | {k: v for k, v in asdict(step).items() if k not in elsewhere}
        for step in report.steps
    ]
    return {"tables": tables, "not_run": report.not_run}


def print_list(reports: list[RunReport]) -> None:
    if not reports:
        out.print("Nothing has run yet.")
        return
    print_grid(
        [*RUN_HEADINGS, "steps ok", "warned", "failed"],
        ([*_run_cells(r.run), *map(str, _outcomes(r.steps).values())] for r in reversed(reports)),
    )
    whole = summary(reports)
    out.print(
        f"Runs from {_time(whole['start'])} to {_time(whole['end']) or 'now'}: {whole['jobs']}, "
        f"of which {_in_words(report.run for report in reports)}."
    )
    if failed := next((report for report in reports if report.failures), None):
        out.print(f"The newest failure, in run {failed.run.run_id[:SHORT_ID]}:")
        out.print(str(failed.failures[0]), style="red")


def print_detail(report: RunReport) -> None:
    print_grid(RUN_HEADINGS, [_run_cells(report.run)])
    out.print()
    print_grid(
        ["table", "step", "status", "started", "seconds", *STEP_COUNTS, "CPU s", "peak MB"],
        map(_step_cells, report.steps),
    )
    out.print(f"Steps: {_in_words(report.steps)}.")
    for step in report.steps:
        for warning in step.warnings:
            out.print(f"{step.table_name}: {warning}", style="yellow")
    for failure in report.failures:
        out.print(f"{failure.table}: {failure.summary}", style="red")
    if report.not_run:
        out.print(f"Not run: {', '.join(report.not_run)}.")
    if report.failures and report.run.resume:
        out.print(f"To resume: {report.run.resume}")


def _outcomes(items: Iterable[Run | Step]) -> dict[str, int]:
    counts = Counter(item.status for item in items)
    return {
        "succeeded": counts["succeeded"],
        "with_warnings": counts["warnings"],
        "failed": counts["failed"] + counts["killed"],
    }


def _in_words(items: Iterable[Run | Step]) -> str:
    return ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in _outcomes(items).items())


def _run_cells(run: Run) -> list[str]:
    what = [run.run_id[:SHORT_ID], run.job, run.launched_by, str(run.days or "")]
    return [*what, run.status, _time(run.started_at), _seconds(run)]


def _step_cells(step: Step) -> list[str]:
    return [
        *(step.table_name, step.action, step.status, f"{step.started_at:%H:%M:%S}", _seconds(step)),
        *(_number(getattr(step, name), ",") for name in STEP_COUNTS),
        _number(step.cpu_seconds, ".2f"),
        _number(step.peak_memory_mb, ","),
    ]


def _seconds(item: Run | Step) -> str:
    return f"{(item.ended_at - item.started_at).total_seconds():.1f}" if item.ended_at else ""


def _number(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else ""
