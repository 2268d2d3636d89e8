"""The text of one table's file: its TOML, and errors that name the file and the line."""

import re
import tomllib
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self, TypeVar

import msgspec

from etl_assets.errors import UsageError

# Names go into DDL, and Postgres cuts them at 63 bytes; the margin is for suffixes like `_current`.
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,49}\Z"
Name = Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
TypeName = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9 ]*(\([0-9, ]+\))?(\[\])?\Z")]
Parsed = TypeVar("Parsed")


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A misspelt key must be an error: ignoring it would silently change what a table means."""


class TableFileError(UsageError):
    def __init__(self, file: Path, line: int, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}")


@dataclass(frozen=True)
class TableFile:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(path, path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise TableFileError(path, 1, "this is not UTF-8 text. Save it as UTF-8.") from None

    @property
    def name(self) -> str:
        return self.path.stem

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def line_of(self, word: str, default: int = 1) -> int:
        """The line that defines `word` or, failing that, first mentions it."""
        pattern = re.escape(word)
        found = word and (
            re.search(rf"^[ \t]*{pattern}[ \t]*=", self.text, re.MULTILINE)
            or re.search(rf"\b{pattern}\b", self.text)
        )
        return self.line_at(found.start()) if found else default

    def error(self, message: str, *, near: str = "", line: int = 1) -> TableFileError:
        return TableFileError(self.path, self.line_of(near, line), message)

    def parse_toml(self, shape: type[Parsed], start: int = 0, end: int | None = None) -> Parsed:
        # The padding makes the parser's line numbers those of the file.
        toml = "\n" * (self.line_at(start) - 1) + self.text[start:end]
        try:
            return msgspec.convert(tomllib.loads(toml, parse_float=Decimal), shape)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            raise self.error(str(error), line=int(line[1]) if line else 1) from None
        except msgspec.ValidationError as error:
            culprit = re.search(
                r"unknown field `(\w+)|enum value '(\w+)|\.(\w+)[^.]*`$", str(error)
            )
            near = "".join(culprit.groups("")) if culprit else ""
            raise self.error(str(error), near=near) from None


def suggestion(name: str, known: list[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
