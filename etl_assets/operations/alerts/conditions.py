"""What deserves an alert. Each condition names all that is wrong now; silence means recovery."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from etl_assets.days import ONE_DAY, DayRange, as_ranges, merged, now
from etl_assets.doctor import token
from etl_assets.feiqiu.errors import TokenError
from etl_assets.operations.alerts.incidents import Trouble
from etl_assets.operations.alerts.standing_failures import standing_failures
from etl_assets.operations.failures import Failure
from etl_assets.payroll.corrections import unpaid_corrections
from etl_assets.project import Project
from etl_assets.quality import agenda, repairs
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.read_results import REFUSED

Condition = Callable[[Connection, Project], Iterable[Trouble]]
STALE_AFTER = timedelta(hours=6)
SHOWN = 3


def failed_runs(connection: Connection, project: Project) -> Iterator[Trouble]:
    """One incident for each stage of loading, one for checks, and one for each other job."""
    groups: dict[str, list[Failure]] = defaultdict(list)
    for run, step, failure in standing_failures(connection, project):
        if failure.cause != str(TokenError()):
            subject = {"job": f"The {run.job} job", "check": "A check"}.get(step.action)
            groups[subject or f"The {failure.stage} stage of a run"].append(failure)
    for subject, failures in groups.items():
        yield Trouble(subject, f"{subject} failed", _described(failures))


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
    token_expiry,
    repairs_given_up,
    refused_deletions,
    stale_data,
    unpaid_pay,
]


def _described(failures: list[Failure]) -> str:
    others = sorted({failure.table for failure in failures} - {failures[0].table})
    return f"{failures[0]}\nAlso failed: {_listed(others)}." if others else str(failures[0])


def _listed(items: list[str] | list[DayRange]) -> str:
    more = f" and {len(items) - SHOWN} more" if items[SHOWN:] else ""
    return ", ".join(map(str, items[:SHOWN])) + more


def _flags(days: list[DayRange]) -> str:
    return f"--start {days[0].first} --end {days[-1].last}"
