"""The words of payslips, in Chinese and English. They are in `templates/wording.toml`."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

from etl_assets.days import DayRange

Language = Literal["zh", "en"]


@dataclass(frozen=True)
class Words:
    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        """The phrase at `key` or `section.key`, with the values filled in."""
        entry = _phrases()
        for part in key.split("."):
            entry = entry[part]
        return dict(zip(get_args(Language), entry, strict=True))[self.language].format(**values)

    def listed(self, items: Iterable[str]) -> str:
        return self("separator").join(items)

    def days(self, ranges: Iterable[DayRange]) -> str:
        return self("comma").join(
            self("day_range", days=days) if len(days) > 1 else str(days) for days in ranges
        )


@cache
def _phrases() -> Any:
    path = files("etl_assets.payroll") / "templates" / "wording.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
