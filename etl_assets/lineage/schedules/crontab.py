"""Reads a crontab, a user's or the system's, for the files that it starts and when."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSimError

from etl_assets.days import SHANGHAI
from etl_assets.lineage.model import Unresolved
from etl_assets.lineage.schedules.shell import Shell
from etl_assets.lineage.schedules.text_file import read_text
from etl_assets.lineage.schedules.timing import Cron, Finding, Launch, Schedule

SETTING = re.compile(r"""(\w+)\s*=\s*(['"]?)(.*)\2""")
ENTRY = re.compile(r"(@\w+|(?:\S+\s+){4}\S+)\s+(.+)")


def read_crontab(path: Path) -> Iterator[Finding]:
    variables: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        place = f"{path}, line {number}"
        if not line or line.startswith("#"):
            continue
        if setting := SETTING.fullmatch(line):
            variables[setting[1]] = setting[3]
        elif entry := ENTRY.fullmatch(line):
            when, zone = " ".join(entry[1].split()), variables.get("CRON_TZ") or SHANGHAI.key
            origin = f"cron: {path.name}, line {number}"
            try:
                schedule = _schedule(when, origin, zone)
            except CronSimError as error:
                yield Unresolved(place, f"the time cannot be read: {str(error).lower()}")
            except (ZoneInfoNotFoundError, ValueError, OSError):
                yield Unresolved(place, f"CRON_TZ={zone} is not a time zone")
            else:
                # Cron ends the command at the first bare %, and the rest is its input.
                command = re.split(r"(?<!\\)%", entry[2])[0].replace(r"\%", "%")
                for found in Shell(place, path.parent, dict(variables)).read(command):
                    if isinstance(found, Launch):
                        found = replace(found, schedules=(schedule,))
                    yield found
        else:
            yield Unresolved(place, "this is neither a setting nor five time fields and a command")


def _schedule(when: str, origin: str, zone: str) -> Schedule:
    return Schedule(when, origin) if when == "@reboot" else Cron(when, origin, ZoneInfo(zone))
