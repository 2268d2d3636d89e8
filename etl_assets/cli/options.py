"""The options that commands share, and what they mean."""

import os
from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from etl_assets.project import Project


def _setting(flag: str, variable: str, metavar: str, about: str) -> Any:
    """A flag becomes an environment variable, so child processes get it off their command line."""

    def export(value: str | None) -> None:
        if value is not None:
            os.environ[variable] = value

    return typer.Option(flag, callback=export, metavar=metavar, help=about)


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a day like 2026-03-01") from None


def _day(name: str, about: str) -> Any:
    flags = (f"--{name}", f"--window-{name}")
    return typer.Option(*flags, parser=_parse_day, metavar="DAY", help=about)


class LayerName(StrEnum):
    ODS = "ods"
    DWD = "dwd"
    DWS = "dws"


Env = Annotated[str | None, _setting("--env", "ETL_ENV", "NAME", "Read .env.NAME, not .env.")]
PgDsn = Annotated[str | None, _setting("--pg-dsn", "PG_DSN", "DSN", "Overrides PG_DSN.")]
ApiToken = Annotated[
    str | None, _setting("--api-token", "API_TOKEN", "TEXT", "Overrides API_TOKEN.")
]
StoreId = Annotated[str | None, _setting("--store-id", "STORE_ID", "IDS", "Overrides STORE_ID.")]
Start = Annotated[date | None, _day("start", "The first business day.")]
End = Annotated[date | None, _day("end", "The last business day, included.")]
Tables = Annotated[
    list[str] | None, typer.Option("--table", metavar="NAME", help="Only this table. Repeatable.")
]
AcceptDeletes = Annotated[
    bool, typer.Option("--accept-deletes", help="Apply a mass deletion that would be refused.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The UI's port, on 127.0.0.1.")]


def load_project() -> "Project":
    from etl_assets.project import Project
    from etl_assets.settings import load_settings

    return Project.load(load_settings())
