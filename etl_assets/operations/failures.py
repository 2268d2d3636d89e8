"""What went wrong in a step, at which stage, in words that are safe to keep and to send."""

import re
from dataclasses import dataclass
from typing import Literal

import psycopg
from psycopg.conninfo import conninfo_to_dict

from etl_assets.errors import EtlError
from etl_assets.feiqiu.errors import ApiError
from etl_assets.settings import Settings
from etl_assets.tables.spec import DerivedTable, OdsTable, Table

Stage = Literal["extract", "transform", "load"]
KILLED = "The run's process is gone: it was killed, or crashed."
# Anything shorter would be found inside ordinary words.
SHORTEST_SECRET = 6
PHONE_OR_ID_NUMBER = re.compile(r"(?<!\d)(1[3-9]\d{9}|\d{17}[\dXx])(?!\d)")
# How Postgres and Python quote the value that they could not accept.
QUOTED_VALUE = re.compile(r"""(?<=: )(".*"|'.*')|(?<=\)=\().*(?=\))""")


@dataclass(frozen=True)
class Failure:
    stage: Stage | None
    table: str
    days: str | None
    cause: str
    resume: str | None

    @property
    def summary(self) -> str:
        days = f" for {self.days}" if self.days else ""
        return f"{self.stage or 'the step'} failed{days}: {self.cause}"

    def __str__(self) -> str:
        resume = f"\nTo resume: {self.resume}" if self.resume else ""
        return f"{self.table}: {self.summary}{resume}"


def main_stage(table: Table | None) -> Stage:
    """Where a step spends its time, and so where it is taken to be when it is killed."""
    if isinstance(table, OdsTable):
        return "extract"
    return "transform" if isinstance(table, DerivedTable) else "load"


def stage_of(error: BaseException, otherwise: Stage) -> Stage:
    if isinstance(error, ApiError):
        return "extract"
    if isinstance(error, psycopg.OperationalError | psycopg.InternalError):
        return "load"
    return "load" if isinstance(error, psycopg.Error) and otherwise == "extract" else otherwise


def cause_of(error: BaseException, settings: Settings) -> str:
    if isinstance(error, psycopg.Error):
        # Not the detail or the context, which quote whole rows.
        said = error.diag.message_primary or str(error).partition("\n")[0]
        text = f"The database says: {said}."
    else:
        text = str(error) if isinstance(error, EtlError) else f"{type(error).__name__}: {error}"
    return scrubbed(text, settings)


def scrubbed(text: str, settings: Settings) -> str:
    """Without secrets, or the values from records that error messages like to quote."""
    secrets = [s.get_secret_value() for s in (settings.api_token, settings.alert_urls) if s]
    if settings.pg_dsn:
        secrets.append(str(conninfo_to_dict(settings.pg_dsn.get_secret_value()).get("password")))
    for secret in secrets:
        text = text.replace(secret, "***") if len(secret) >= SHORTEST_SECRET else text
    return PHONE_OR_ID_NUMBER.sub("***", QUOTED_VALUE.sub("***", text))
