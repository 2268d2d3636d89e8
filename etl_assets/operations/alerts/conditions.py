"""What deserves an alert. Each condition names all that is wrong now; silence means recovery."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from etl_assets.days import ONE_DAY, DayRange, as_ranges, merged, now
from etl_assets.doctor import token
from etl_assets.feiqiu.errors import TokenError
from etl_assets.operations.alerts.incidents import Trouble
from etl_assets.operations.alerts.standing_failures import standing_failures
from etl_assets.operations.daemon_lock import is_daemon_running
from etl_assets.operations.failures import Failure, scrubbed
from etl_assets.payroll.corrections import unpaid_corrections
from etl_assets.project import Project
from etl_assets.quality import agenda, repairs
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.holds import stored_holds
from etl_assets.warehouse.read_results import REFUSED
from etl_assets.warehouse.verdicts import CheckResult

Condition = Callable[[Connection, Project], Iterable[Trouble]]
STALE_AFTER = timedelta(hours=6)
SHOWN = 3


def failed_runs(connection: Connection, project: Project) -> Iterator[Trouble]:
    """One incident for each stage of loading, one for checks, and one for each other job."""
    groups: dict[str, list[tuple[str, Failure]]] = defaultdict(list)
    for run, step, failure in standing_failures(connection, project):
        if failure.cause != str(TokenError()):
            subject = {"job": f"The {run.job} job", "check": "A check"}.get(step.action)
            groups[subject or f"The {failure.stage} stage of a run"].append((run.run_id, failure))
    for subject, group in groups.items():
        detail = _described([failure for _, failure in group])
        tables = {failure.table: run_id for run_id, failure in group}
        yield Trouble(subject, f"{subject} failed", detail, tables)


def failed_checks(connection: Connection, project: Project) -> Iterator[Trouble]:
    """Those that no repair can cure, and the others too while there is no sensor to repair them."""
    settings = project.settings
    found = verdicts.findings(
        connection, filter(project.is_checked, project.catalog), settings=settings
    )
    is_healing, given_up = is_daemon_running(settings), repairs.given_up(connection)
    groups: dict[tuple[str, str], list[CheckResult]] = defaultdict(list)
    for result in found:
        is_seen_to = repairs.repairable([result]) and (is_healing or result.table_name in given_up)
        if result.status == "failed" and result.reason != REFUSED and not is_seen_to:
            groups[result.table_name, result.check_name].append(result)
    for (name, check), results in groups.items():
        days = repairs.days_to_repair(results, settings.history)[name]
        lines = [f"On {_listed(days)}: {scrubbed(results[0].reason or check, settings)}."]
        if any(hold.origin == name for hold in stored_holds(connection, [name])[name]):
            lines.append("A blocking check holds it back, with the tables built from it.")
        repair = " --repair" if repairs.repairable(results) else ""
        lines.append(f"To see more: etl check --table {name} {_flags(days)}{repair}")
        yield Trouble(f"{name} {check}", f"{name} fails its check {check}", "\n".join(lines))


def token_expiry(connection: Connection, project: Project) -> Iterator[Trouble]:
    secret = project.settings.api_token
    expiry = token.expiry_of(secret.get_secret_value()) if secret else None
    standing = standing_failures(connection, project)
    refusals = [failure for _, _, failure in standing if failure.cause == str(TokenError())]
    expired = "The API token has expired or is refused"
    if refusals:
        yield Trouble("token", expired, _described(refusals))
    elif expiry and expiry < now() + token.NOTICE:
        title = expired if expiry < now() else "The API token is about to expire"
        yield Trouble("token", title, f"Its end is {expiry:%Y-%m-%d %H:%M}. Replace API_TOKEN.")


def repairs_given_up(connection: Connection, project: Project) -> Iterator[Trouble]:
    for name, days in repairs.given_up(connection).items():
        yield Trouble(
            name,
            f"Repairs of {name} were given up",
            f"On {_listed(days)}, the same records still differ after {repairs.MOST_TRIES} "
            f"repairs. To see them: etl check --table {name} {_flags(days)}",
        )


def refused_deletions(connection: Connection, project: Project) -> Iterator[Trouble]:
    settings = project.settings
    found = verdicts.findings(connection, project.entities, settings.history, settings=settings)
    refused = [result for result in found if result.reason == REFUSED]
    for name in sorted({result.table_name for result in refused}):
        own = [result for result in refused if result.table_name == name]
        days = as_ranges(min(result.day, settings.history.last) for result in own)
        yield Trouble(
            name,
            f"A mass deletion in {name} was refused",
            f"{sum(result.extra for result in own):,} records of {_listed(days)} have left the "
            "API, and are kept. If they really are gone: "
            f"etl run --table {name} {_flags(days)} --accept-deletes",
        )


def stale_data(connection: Connection, project: Project) -> Iterator[Trouble]:
    loaded, long_ago = ledger.loaded_span(connection), now() - STALE_AFTER
    if loaded is None:
        return
    due = DayRange(loaded.first, project.settings.calendar.day_of(long_ago) - ONE_DAY)
    late = [load for load in agenda.unread_days(connection, project) if load.days & due]
    query = "select distinct table_name from etl_admin.owed_days where noted_at < $1 order by 1"
    owing = [name for (name,) in connection.execute(query, [long_ago])]
    lines = []
    if days := merged(load.days & due for load in late):
        names = sorted({name for load in late for name in load.tables})
        lines.append(f"Not loaded: {_listed(days)}, in {_listed(names)}.")
        lines.append(f"To catch up: etl run {_flags(days)}")
    if owing:
        lines.append(f"Not built: changes to {_listed(owing)}.")
        lines.append("To build them: etl run --layer dwd --layer dws")
    if lines:
        yield Trouble("stale", "The data is stale", "\n".join(lines))


def unpaid_pay(connection: Connection, _: Project) -> Iterator[Trouble]:
    """Neither names nor amounts, since a channel may be a group chat."""
    for found in unpaid_corrections(connection):
        month = f"{found.month:%Y-%m}"
        yield Trouble(
            f"{found.site_id} {month}",
            f"Pay for {month} has changed since it was closed",
            f"Assistants of hall {found.site_id} with a correction that is not yet paid: "
            f"{found.assistant_count}. They are in billiards_dws.dws_assistant_salary_correction.",
        )


CONDITIONS: list[Condition] = [
    failed_runs,
    failed_checks,
    token_expiry,
    repairs_given_up,
    refused_deletions,
    stale_data,
    unpaid_pay,
]


def _described(failures: list[Failure]) -> str:
    """Each table's oldest failure, with the tables that failed last coming first."""
    oldest: dict[str, Failure] = {}
    for failure in failures:
        oldest.setdefault(failure.table, failure)
    names = list(reversed(oldest))
    others = [f"Also failed: {_listed(names[SHOWN:])}."] if names[SHOWN:] else []
    return "\n".join([*(str(oldest[name]) for name in names[:SHOWN]), *others])


def _listed(items: list[str] | list[DayRange]) -> str:
    more = f" and {len(items) - SHOWN} more" if items[SHOWN:] else ""
    return ", ".join(map(str, items[:SHOWN])) + more


def _flags(days: list[DayRange]) -> str:
    return f"--start {days[0].first} --end {days[-1].last}"
