"""One look at every condition, and the delivery of whatever is new. It never fails its caller."""

import socket
from collections.abc import Iterable

from etl_assets.operations.alerts.channels import channels
from etl_assets.operations.alerts.conditions import CONDITIONS
from etl_assets.operations.alerts.incidents import Incidents, Trouble
from etl_assets.operations.failures import cause_of
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import connect, warehouse_dsn
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version

# `etl init` can lock tables for minutes. The look is then simply made again later.
PATIENCE = "set lock_timeout = '5s'; set statement_timeout = '60s'"


class Watch:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.channels = channels(project.settings)
        self.incidents = Incidents(project.settings.home)

    def look(self, **known: Iterable[Trouble]) -> list[str]:
        """`known` has the troubles of conditions that only the caller can see.

        Returns what went wrong with the alerting itself.
        """
        problems: list[str] = []
        try:
            with self.incidents.held():
                for condition, troubles in known.items():
                    self.incidents.update(condition, troubles)
                self.incidents.update("database", self._examine_warehouse(problems))
                self.incidents.deliver(self.channels, sender(self.project.settings))
        except OSError as error:
            problems.append(f"Cannot keep the list of incidents: {error}.")
        for channel in self.channels:
            if owed := sum(incident.is_owed_to(channel) for incident in self.incidents.all):
                problems.append(
                    f"Alert {channel.name} did not accept a message. {owed} will be tried again."
                )
        return problems

    def _examine_warehouse(self, problems: list[str]) -> list[Trouble]:
        """Returns any trouble with the database itself. Other incidents then stay as they are."""
        settings = self.project.settings
        try:
            with connect(warehouse_dsn(settings)) as connection:
                is_current = stored_version(connection) == FORMAT_VERSION
                connection.execute(PATIENCE)
                for condition in CONDITIONS if is_current else ():
                    name = condition.__name__
                    try:
                        self.incidents.update(name, list(condition(connection, self.project)))
                    except Exception as error:
                        if connection.broken:
                            raise
                        problems.append(f"Could not look for {name}: {cause_of(error, settings)}")
        except Exception as error:
            detail = f"{cause_of(error, settings)}\nNothing is loaded or checked until it is back."
            return [Trouble("down", "The database cannot be used", detail)]
        return []


def announce_failed_start(settings: Settings, error: Exception) -> None:
    """Without the tables no condition can be looked at, and after a reboot nobody is watching."""
    detail = f"{cause_of(error, settings)}\nNothing is loaded, checked or backed up until it does."
    incidents = Incidents(settings.home)
    with incidents.held():
        incidents.update("daemon", [Trouble("stopped", "`etl up` cannot start", detail)])
        incidents.deliver(channels(settings), sender(settings))


def sender(settings: Settings) -> str:
    environment = f" {settings.etl_env}" if settings.etl_env else ""
    return f"Feiqiu warehouse{environment} on {socket.gethostname()}"
