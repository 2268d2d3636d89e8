"""`etl doctor`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.doctor.report import BLANK, Endpoint, Finding, Fix, Report, Severity
from etl_assets.errors import EtlError, UsageError

SEVERITIES: tuple[Severity, ...] = ("problem", "warning", "note")


def doctor(
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Examine the settings, database, token and each endpoint. Writes nothing."""
    from etl_assets.doctor.examine import BAD_SETTINGS, examine

    with failure_as_json(as_json):
        report = examine(options.load_project())
    problems = report.of("problem")
    if as_json:
        findings = {f"{severity}s": report.of(severity) for severity in SEVERITIES}
        facts = {"endpoints": report.endpoints, "requests": report.requests}
        echo_json({"ok": not problems, **report.summary, **findings, **facts})
    else:
        typer.echo("\n".join(_lines(report)))
    if problems:
        is_usage = any(problem.kind == BAD_SETTINGS for problem in problems)
        raise typer.Exit((UsageError if is_usage else EtlError).exit_status)


def fix_lines(fix: Fix) -> Iterator[str]:
    place = f"In {fix.file} (`{fix.before}` makes it)" if fix.before else f"In {fix.file}"
    if not fix.lines:
        yield f"  {place}, correct the rows. Then `{fix.after}`."
        return
    choices = f", where {BLANK} is one of {', '.join(fix.choices)}" if fix.choices else ""
    yield f"  {place}, {'set' if fix.key else 'add'} the following{choices}. Then `{fix.after}`."
    yield from (f"    {line}" for line in fix.lines)


def _lines(report: Report) -> Iterator[str]:
    yield from (f"{topic.capitalize():<9} {text}" for topic, text in report.summary.items())
    if report.endpoints:
        heading = ("table", "code", "list key", "total", "sampled", "undeclared", "window on")
        rows = [heading, *map(_cells, report.endpoints)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    for severity in SEVERITIES:
        yield from _finding_lines(report.of(severity))
    counts = [_counted(len(report.of(severity)), severity) for severity in SEVERITIES[:2]]
    yield f"\n{', '.join(counts)}, after {_counted(report.requests, 'request')}."


def _cells(seen: Endpoint) -> tuple[str, ...]:
    if not seen.answers:
        return (seen.table, "none", "", "", "", "", "")
    return (
        seen.table,
        seen.success_code or "",
        seen.list_key or "",
        {True: "yes", False: "no", None: ""}[seen.has_total],
        str(seen.sampled),
        str(len(seen.undeclared_fields)),
        " or ".join(seen.window_fields) or (f"({seen.window})" if seen.window else ""),
    )


def _finding_lines(findings: list[Finding]) -> Iterator[str]:
    """What is said of several tables in the same words is said once."""
    alike: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        alike[repr(replace(finding, table=None))].append(finding)
    for group in alike.values():
        finding, tables = group[0], ", ".join(it.table for it in group if it.table)
        where = f" in {tables}" if tables else ""
        yield f"\n{finding.severity.capitalize()}{where}: {finding.message}"
        if finding.candidates:
            yield f"  Candidates: {', '.join(finding.candidates)}"
        yield from (f"  {line}" for line in finding.evidence)
        if finding.fix:
            yield from fix_lines(finding.fix)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
