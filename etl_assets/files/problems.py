"""What is wrong with a file, placed so that its author can find it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from etl_assets.errors import UsageError


class Problem(NamedTuple):
    file: Path
    message: str
    # 0 when the problem is with the whole file.
    line: int = 0
    column: str = ""
    sheet: str = ""

    def __str__(self) -> str:
        sheet = f", sheet {self.sheet}" if self.sheet else ""
        line = f", {'row' if self.sheet else 'line'} {self.line}" if self.line else ""
        column = f", column {self.column}" if self.column else ""
        return f"{self.file}{sheet}{line}{column}: {self.message}"


class BadFilesError(UsageError):
    """Carries every problem found, so that one round of corrections is enough."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(
            dict.fromkeys(problems), key=lambda found: (found.file, found.sheet, found.line)
        )
        listed = "".join(f"\n  {problem}" for problem in self.problems)
        super().__init__(f"Nothing was loaded. Correct this and try again:{listed}")
