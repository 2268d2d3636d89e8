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
        phrase: str = entry[get_args(Language).index(self.language)]
        return phrase.format(**values)

    def term(self, name: str) -> str:
        """What the owner calls a column or a coded value. One without a translation is itself."""
        return self(f"term.{name}") if name in _phrases()["term"] else name

    def withheld_reason(self, reason: str) -> str:
        """SQL gives the reasons in English."""
        for chinese, english in _phrases()["withheld_reason"].values():
            reason = reason.replace(english, chinese) if self.language == "zh" else reason
        return self.listed(reason.split("; "))

    def listed(self, items: Iterable[str]) -> str:
        return self("separator").join(items)

    def days(self, ranges: Iterable[DayRange]) -> str:
        return self("comma").join(
            self("day_range", days=days) if len(days) > 1 else str(days) for days in ranges
        )


def duration(seconds: int) -> str:
    """To the second, since one second can decide a tier."""
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{rest:02}"


@cache
def _phrases() -> Any:
    path = files("etl_assets.payroll") / "templates" / "wording.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
