"""The page's sentences, dates and numbers in one language. The text is in `templates/*.toml`."""

import tomllib
from collections.abc import Iterable
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from importlib.resources import files

from etl_assets.days import DayRange, as_ranges
from etl_assets.payroll.wording import Language
from etl_assets.reports.halls import HallMonth

UNKNOWN = "—"


class PageWords:
    def __init__(self, language: Language) -> None:
        self.language = language
        source = files(__package__) / "templates" / f"page.{language}.toml"
        self._text = tomllib.loads(source.read_text(encoding="utf-8"))

    def __call__(self, key: str, **values: object) -> str:
        section, name = key.split(".")
        return str(self._text[section][name].format(**values))

    def category(self, code: str) -> str:
        """A hall's own categories are shown as it wrote them."""
        return str(self._text["category"].get(code, code))

    def hall(self, hall: HallMonth) -> str:
        return hall.name or self("page.hall", id=hall.site_id)

    def listed(self, items: Iterable[str]) -> str:
        return self("format.comma").join(items)

    def month(self, day: date) -> str:
        return self._date("month", day)

    def day(self, day: date | None) -> str:
        return self._date("day", day) if day else UNKNOWN

    def full_day(self, day: date) -> str:
        return self._date("full_day", day)

    def weekday(self, day: date) -> str:
        return str(self._text["format"]["weekdays"][day.weekday()])

    def days(self, days: Iterable[date]) -> str:
        """Days of one month."""
        ranges = as_ranges(days)
        return self._date("days", ranges[0].first, days=self.listed(map(_numbers, ranges)))

    def days_of(self, month: DayRange, numbers: Iterable[int]) -> str:
        return self.days(month.first.replace(day=number) for number in numbers)

    def money(self, amount: Decimal | None) -> str:
        return self.number(amount, 2)

    def hours(self, seconds: Decimal | int | None) -> str:
        """Rounded down, so that nobody seems to have reached a tier that they just missed."""
        return self.number(None if seconds is None else Decimal(seconds // 360) / 10, 1)

    def percent(self, part: Decimal | None, whole: Decimal | int | None = 1) -> str:
        return f"{self.number(100 * part / whole, 1)}%" if part is not None and whole else UNKNOWN

    def number(self, value: Decimal | int | None, places: int = 0) -> str:
        if value is None:
            return UNKNOWN
        rounded = Decimal(value).quantize(Decimal(10) ** -places, ROUND_HALF_UP)
        return f"{rounded:z,f}".replace("-", "−")

    def _date(self, form: str, day: date, **values: str) -> str:
        name = self._text["format"]["months"][day.month - 1]
        parts = {"year": day.year, "month": name, "mon": name[:3], "day": day.day}
        return self(f"format.{form}", **parts, **values)


def _numbers(days: DayRange) -> str:
    return str(days.first.day) if len(days) == 1 else f"{days.first.day}–{days.last.day}"
