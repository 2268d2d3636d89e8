"""The whole examination. A part that fails becomes a finding, and the other parts go on."""

from contextlib import ExitStack, nullcontext
from dataclasses import replace

from etl_assets.days import now
from etl_assets.doctor import codes, token
from etl_assets.doctor.contact import examine_hall, find_outage
from etl_assets.doctor.database import Known, examine_database
from etl_assets.doctor.endpoint import EndpointExam
from etl_assets.doctor.lookups import Lookup, lookups_of
from etl_assets.doctor.report import Finding, Report
from etl_assets.errors import UsageError
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.errors import TokenError, UnreachableError
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse.connection import api_turn

BAD_SETTINGS = "settings"


def examine(project: Project) -> Report:
    settings, tables, lookups = project.settings, project.entities, lookups_of(project)
    report = Report({"settings": _describe(settings)})
    with ExitStack() as stack:
        known = examine_database(stack, project, lookups, report)
        exams = _examine_api(settings, tables, known, report)
    report.endpoints = [exam.seen for exam in exams.values()]
    report.findings += [finding for exam in exams.values() for finding in exam.findings]
    _examine_codes(settings, lookups, exams, known, report)

    tickets = {table.name for table in tables if table.is_tickets}
    report.findings = [
        replace(it, severity="warning", message=f"{it.message} No figure depends on tickets.")
        if it.table in tickets and it.severity == "problem"
        else it
        for it in report.findings
    ]
    return report


def _describe(settings: Settings) -> str:
    parts = [
        f"API at {settings.api_base.host}" if settings.api_base else "no API",
        f"history from {settings.history_start}",
        f"days begin at {settings.business_day_start_hour:02}:00",
    ]
    if settings.disabled_tables:
        parts.append(f"disabled: {', '.join(settings.disabled_tables)}")
    return "; ".join(parts)


def _examine_api(
    settings: Settings, tables: list[OdsTable], known: Known, report: Report
) -> dict[str, EndpointExam]:
    lock = api_turn(known.connection) if known.connection else nullcontext
    try:
        client = FeiqiuClient(settings, lock)
    except UsageError as error:
        report.findings.append(Finding("problem", BAD_SETTINGS, str(error)))
        return {}
    exams: dict[str, EndpointExam] = {}
    verdict = "not tested"
    with client, client.turn():
        try:
            exams = _examine_endpoints(client, tables, known, report)
            verdict = "accepted" if "halls" in report.summary else verdict
        except TokenError as error:
            verdict = "refused"
            report.findings.append(Finding("problem", "token", str(error)))
        except UnreachableError as error:
            report.findings.append(Finding("problem", "outage", str(error)))
    report.requests = client.request_count
    _examine_expiry(settings, verdict, report)
    return exams


def _examine_endpoints(
    client: FeiqiuClient, tables: list[OdsTable], known: Known, report: Report
) -> dict[str, EndpointExam]:
    today = client.settings.calendar.today()
    lists = [table for table in tables if not table.is_tickets]
    halls = [hall for hall in client.settings.store_id if hall.first_day <= today]
    if not (lists and halls):
        message = "Nothing was asked: every table is disabled, or no hall's first day has come."
        report.findings.append(Finding("warning", "untested", message))
        return {}
    if outage := find_outage(client, lists, halls[0]):
        report.findings.append(outage)
        return {}
    silent = {hall: finding for hall in halls if (finding := examine_hall(client, lists, hall))}
    report.findings += silent.values()
    report.summary["halls"] = "; ".join(
        f"{hall.site_id} "
        + ("is not open yet" if hall not in halls else "is silent" if hall in silent else "answers")
        for hall in client.settings.store_id
    )
    answering = [hall for hall in halls if hall not in silent]
    if not answering:
        return {}

    exams = {
        table.name: EndpointExam(client, table, known.first_names.get(table.name, frozenset()))
        for table in tables
    }
    list(client.concurrently(lambda table: exams[table.name].examine_list(answering), lists))
    for exam in exams.values():
        if exam.table not in lists:
            exam.examine_tickets(exams[BILLS].sample.records if BILLS in exams else [])
    return exams


def _examine_expiry(settings: Settings, verdict: str, report: Report) -> None:
    expiry = settings.api_token and token.expiry_of(settings.api_token.get_secret_value())
    if not expiry:
        report.summary["token"] = f"{verdict}; it does not say when it expires"
        return
    when = f"{'expired' if expiry < now() else 'expires'} {expiry:%Y-%m-%d %H:%M} Shanghai time"
    report.summary["token"] = f"{verdict}; {when}"
    if verdict != "refused" and expiry < now() + token.NOTICE:
        message = f"The token {when}. Replace API_TOKEN."
        report.findings.append(Finding("warning", "token_expiry", message))


def _examine_codes(
    settings: Settings,
    lookups: list[Lookup],
    exams: dict[str, EndpointExam],
    known: Known,
    report: Report,
) -> None:
    uses = []
    for lookup in lookups:
        own = known.uses.get((lookup.table.name, lookup.mapped_in), [])
        if exam := exams.get(lookup.table.name):
            sampled = codes.sampled_uses(lookup, exam.sample, settings.calendar.today())
            own = codes.combined(own, sampled)
            exam.seen.codes += codes.code_uses(lookup, own, known.rules)
        uses.append((lookup, own))
    for lookup, own in uses:
        related = (use for it, some in uses if it.mapped_in == lookup.mapped_in for use in some)
        if finding := codes.unmapped_codes(lookup, own, known.rules, related):
            report.findings.append(finding)
