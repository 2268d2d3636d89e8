"""Open incidents, and who has been told. They are in a file, since the database may be one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from etl_assets.days import now
from etl_assets.operations.alerts.channels import Channel

# Of incidents that have ended but are not yet delivered, the oldest beyond this are dropped.
MOST_UNDELIVERED = 50
# Services lock out a sender who keeps trying.
REST = timedelta(minutes=2)


class Trouble(NamedTuple):
    # The same key is the same incident.
    key: str
    # A new title is announced again. The detail may change freely.
    title: str
    detail: str
    # The tables that it affects, each with the run that it last failed in.
    tables: Mapping[str, str] = {}


class Incident(msgspec.Struct):
    condition: str
    key: str
    title: str
    detail: str
    # Each with the run in which it joined.
    tables: Mapping[str, str]
    began_at: datetime
    ended_at: datetime | None = None
    # The keys of channels.
    told: set[str] = set()
    told_of_end: set[str] = set()

    def follow(self, trouble: Trouble) -> None:
        """It is news when another run fails another table, but not as one run fails them all."""
        joined = {run for name, run in trouble.tables.items() if name not in self.tables}
        if trouble.title != self.title or joined.difference(self.tables.values()):
            self.told = set()
        self.title, self.detail = trouble.title, trouble.detail
        self.tables = {name: self.tables.get(name, run) for name, run in trouble.tables.items()}

    def is_owed_to(self, channel: Channel) -> bool:
        return channel.key not in (self.told_of_end if self.ended_at else self.told)


class Incidents:
    def __init__(self, home: Path) -> None:
        self.all: list[Incident] = []
        self._path = home / "alerts.json"
        self._is_saved = True
        self._resting_until: dict[str, datetime] = {}

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.all if not incident.ended_at]

    @contextmanager
    def held(self) -> Iterator[None]:
        """One process at a time looks, tells and notes that it has told."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):
            if self._is_saved:
                self.all = self._read()
            before = msgspec.json.encode(self.all)
            try:
                yield
            finally:
                if not self._is_saved or msgspec.json.encode(self.all) != before:
                    self._save()

    def update(self, condition: str, troubles: Iterable[Trouble]) -> None:
        """These are all the troubles of that condition now, so its other incidents have ended."""
        present = {trouble.key: trouble for trouble in troubles}
        for incident in self.open:
            if incident.condition != condition:
                continue
            if trouble := present.pop(incident.key, None):
                incident.follow(trouble)
            else:
                incident.ended_at = now()
        self.all += [Incident(condition, *trouble, now()) for trouble in present.values()]

    def deliver(self, channels: list[Channel], sender: str) -> None:
        for channel in channels:
            is_resting = now() < self._resting_until.get(channel.key, now() - REST)
            # A channel that fails is sent nothing more for now, so that its alerts stay in order.
            if not is_resting and not all(_tell(channel, each, sender) for each in self.all):
                self._resting_until[channel.key] = now() + REST
        owed = [i for i in self.all if i.ended_at and any(map(i.is_owed_to, channels))]
        self.all = [i for i in self.all if not i.ended_at or i in owed[-MOST_UNDELIVERED:]]

    def _read(self) -> list[Incident]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=list[Incident])
        except (FileNotFoundError, msgspec.DecodeError):
            # At worst, what is still wrong is announced once more.
            return []

    def _save(self) -> None:
        # On a full disk, which is worth one alert and not one a minute, memory has to serve.
        self._is_saved = False
        new = self._path.with_suffix(".new")
        new.touch(mode=0o600)
        new.write_bytes(msgspec.json.encode(self.all))
        new.replace(self._path)
        self._is_saved = True


def _tell(channel: Channel, incident: Incident, sender: str) -> bool:
    since = f"{incident.began_at:%Y-%m-%d %H:%M}"
    if channel.key not in incident.told:
        if not channel.send(f"{sender}: {incident.title}", f"{incident.detail}\nSince {since}."):
            return False
        incident.told.add(channel.key)
    if incident.ended_at and channel.key not in incident.told_of_end:
        body = f"It lasted from {since} to {incident.ended_at:%Y-%m-%d %H:%M}."
        if not channel.send(f"{sender}: Resolved: {incident.title}", body, is_good_news=True):
            return False
        incident.told_of_end.add(channel.key)
    return True
