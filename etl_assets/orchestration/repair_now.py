"""`etl check --repair`: the sensor's work, done at once and in this process."""

from collections import defaultdict

from etl_assets.days import DayRange
from etl_assets.operations.healing import halls_to_read, settlement
from etl_assets.orchestration.launch import Launcher
from etl_assets.quality.repairs import days_to_repair
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets.warehouse.verdicts import CheckResult


def repair_and_recheck(
    launcher: Launcher, failures: list[CheckResult], policy: LoadPolicy
) -> dict[str, str]:
    """Returns the errors of steps that failed, by table."""
    project = launcher.project
    halls = halls_to_read(project, failures)
    # A run covers one range, so there is one for each range that is wrong somewhere.
    wrong: dict[DayRange, list[str]] = defaultdict(list)
    for name, ranges in days_to_repair(failures, project.settings.history).items():
        for days in ranges:
            wrong[days].append(name)

    errors: dict[str, str] = {}
    for days, names in wrong.items():
        errors |= launcher.load(names, days, policy, halls).errors
    owing, day = settlement(launcher.connection, project)
    if owing:
        errors |= launcher.load(owing, day, policy).errors
    for days, names in wrong.items():
        errors |= launcher.check(names, days)
    return errors
