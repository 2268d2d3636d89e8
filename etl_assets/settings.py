"""Settings, from the environment and from `.env` or `.env.NAME`."""

import os
import re
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import psycopg
from platformdirs import user_data_path
from psycopg.conninfo import conninfo_to_dict
from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.errors import UsageError

# Each takes 200 to 400 MB, and a fifth would mostly wait for the same chain of tables.
PROCESSES = min(os.cpu_count() or 1, 4)
# Both are set by the `etl` command, so that the processes it starts read the same settings.
ENV_NAME_VARIABLE = "ETL_ENV"
ENV_FILE_VARIABLE = "ETL_ENV_FILE"


class Hall(NamedTuple):
    site_id: int
    first_day: date = ALL_DAYS.first


class _Home(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True, extra="ignore", env_ignore_empty=True, env_file_encoding="utf-8-sig"
    )

    etl_home: Path = user_data_path("feiqiu-warehouse")


class Settings(_Home):
    pg_dsn: SecretStr | None = None
    api_token: SecretStr | None = None
    store_id: Annotated[tuple[Hall, ...], NoDecode] = ()
    api_base: HttpUrl | None = None
    api_rate_limit: float = Field(default=10, ge=0, allow_inf_nan=False)
    api_page_size: int = Field(default=100, ge=1)
    api_timeout: float = Field(default=20, gt=0, allow_inf_nan=False)
    api_retry_wait: float = Field(default=0.5, ge=0, allow_inf_nan=False)
    disabled_tables: Annotated[tuple[str, ...], NoDecode] = ()
    history_start: date = Field(default=date(2025, 7, 1), ge=date(2000, 1, 1))
    business_day_start_hour: int = Field(default=8, ge=0, le=23)
    etl_tables_dir: Path | None = None
    backup_dir: Path | None = None
    # These hold the channels' own tokens.
    alert_urls: SecretStr | None = None
    celery_broker_url: SecretStr | None = None
    etl_processes: int = Field(default=PROCESSES, ge=1, le=32)
    etl_env: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")

    @field_validator("pg_dsn")
    @classmethod
    def _parseable_dsn(cls, dsn: SecretStr | None) -> SecretStr | None:
        try:
            conninfo_to_dict(dsn.get_secret_value() if dsn else "")
        except psycopg.ProgrammingError:
            # The driver's own message quotes the text, password and all.
            raise ValueError("expected postgresql://user:password@host:port/database") from None
        return dsn

    @field_validator("api_token")
    @classmethod
    def _bare_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        # People copy the whole Authorization header from the browser.
        bare = re.sub(r"(?i)^bearer\s+", "", token.get_secret_value().strip())
        if not re.fullmatch(r"[!-~]+", bare):
            raise ValueError("a token is one line of ASCII with no spaces")
        return SecretStr(bare)

    @field_validator("celery_broker_url")
    @classmethod
    def _redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        # A stray character would spill the password into the parts that error messages quote.
        pattern = r"redis://([\w.-]*:[^\s@/?#;\[\]]+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\d*)?"
        if url and not re.fullmatch(pattern, url.get_secret_value()):
            raise ValueError("expected redis://:password@host:port/0, the password percent-encoded")
        return url

    @field_validator("store_id", mode="before")
    @classmethod
    def _parse_halls(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        halls = [_parse_hall(item) for item in _split_list(value)]
        if len({hall.site_id for hall in halls}) < len(halls):
            raise ValueError("a hall is listed twice")
        return halls

    @field_validator("disabled_tables", mode="before")
    @classmethod
    def _parse_names(cls, value: Any) -> Any:
        return _split_list(value) if isinstance(value, str) else value

    @field_validator("etl_home", "etl_tables_dir", "backup_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @model_validator(mode="after")
    def _history_has_begun(self) -> Self:
        if not self.history:
            raise ValueError(f"HISTORY_START: {self.history_start} is in the future")
        return self

    @property
    def home(self) -> Path:
        """Where this environment keeps its files."""
        return self.etl_home / "envs" / self.etl_env if self.etl_env else self.etl_home

    @property
    def backups(self) -> Path:
        return self.backup_dir or self.home / "backups"

    @property
    def calendar(self) -> BusinessCalendar:
        return BusinessCalendar(self.business_day_start_hour)

    @property
    def history(self) -> DayRange:
        """Every partition, the open day included."""
        return DayRange(self.history_start, self.calendar.today())

    @property
    def site_ids(self) -> list[int]:
        return [hall.site_id for hall in self.store_id]

    def halls(self, only: Collection[int] = ()) -> list[Hall]:
        return [hall for hall in self.store_id if not only or hall.site_id in only]

    def require_api(self) -> None:
        needed = {"API_BASE": self.api_base, "API_TOKEN": self.api_token, "STORE_ID": self.store_id}
        if missing := [name for name, value in needed.items() if not value]:
            raise UsageError(
                f"Reading the API needs {', '.join(missing)}. Set that in the environment or in "
                f"{env_file().name}, or try `etl demo`, which needs no settings."
            )


def env_file() -> Path:
    name = os.environ.get(ENV_NAME_VARIABLE)
    return Path(os.environ.get(ENV_FILE_VARIABLE) or (f".env.{name}" if name else ".env"))


def configured_home() -> Path:
    """ETL_HOME alone, whatever may be wrong with the other settings."""
    return _Home(_env_file=env_file()).etl_home.expanduser().resolve()


def load_settings(**overrides: Any) -> Settings:
    path = env_file()
    if os.environ.get(ENV_NAME_VARIABLE) and not path.is_file():
        raise UsageError(f"--env reads {path}, which does not exist.")
    try:
        return Settings(_env_file=path, **overrides)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        # Built from the parts, because pydantic's own text repeats the values, which may be secret.
        problems = [
            "".join(f"{name}: ".upper() for name in item["loc"][:1])
            + item["msg"].removeprefix("Value error, ")
            for item in error.errors()
        ]
        raise UsageError(f"Bad setting {'; '.join(problems)}") from None


def _split_list(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，]", text) if item.strip()]


def _parse_hall(text: str) -> Hall:
    match = re.fullmatch(r"([1-9][0-9]{0,17})(?:@(\d{4}-\d\d-\d\d))?", text)
    if not match:
        raise ValueError(f"{text!r} is not a hall id, or an id and a first day as in 7@2026-05-01")
    return Hall(int(match[1]), date.fromisoformat(match[2])) if match[2] else Hall(int(match[1]))
