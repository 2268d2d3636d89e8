"""The month and the language, as the month-end commands take them."""

import re
from datetime import date
from enum import StrEnum
from typing import Annotated

import typer


class LanguageName(StrEnum):
    ZH = "zh"
    EN = "en"


def parse_month(text: str) -> date:
    """Its 1st."""
    match = re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", text)
    if not match:
        raise typer.BadParameter(f"{text!r} is not a month like 2026-03")
    return date(int(match[1]), int(match[2]), 1)


Month = Annotated[date, typer.Argument(parser=parse_month, metavar="MONTH", help="As in 2026-03.")]
Lang = Annotated[LanguageName, typer.Option("--lang", help="Chinese or English.")]
