"""Decides which of a workbook's sheets may be added together."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from etl_assets.files.cells import plain
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.sheet import Sheet
from etl_assets.files.sheet_asides import MENTIONS_TOTAL
from etl_assets.tables.spec import ImportTable

NAME_THE_SHEETS = "Name each sheet that is to be read with --sheet NAME."
# By kind, the word that marks money going the other way.
OPPOSITES = {"expenses": "收入"}
_SUMMARY_OR_COPY = re.compile(
    r"统计|总表|副本|备份|summary|copy|backup|\([0-9]{1,2}\)$", re.IGNORECASE
)
# `二店` and `朝阳店`, but not `门店`, `店长` or `便利店`, and without a `支出` before it.
_BRANCH = re.compile(
    r"[^\W\d_月年出]*[^\W_门門本全各到开進进月年酒饭药网商利抖]店(?![铺长员内面租])"
)


def chosen_sheets(path: Path, sheets: list[Sheet], names: Sequence[str]) -> list[Sheet]:
    """All of them, if none is named."""
    known = [sheet.name for sheet in sheets if sheet.name]
    hint = f"The sheets are {', '.join(known)}." if known else "A text file has no sheets."
    if unknown := [name for name in names if name not in known]:
        raise BadFilesError(Problem(path, f"there is no sheet {name}. {hint}") for name in unknown)
    return [sheet for sheet in sheets if not names or sheet.name in names]


def doubtful_sheets(
    table: ImportTable,
    path: Path,
    rows_by_sheet: Mapping[str, Sequence[Mapping[str, Any]]],
    hall_names: Mapping[int, str],
) -> Iterator[Problem]:
    """Each is placed at its first row."""
    totals = {name: _totals(table, rows) for name, rows in rows_by_sheet.items() if rows}
    opposite = OPPOSITES.get(table.kind)
    for name, own in totals.items():
        others = [total for other, total in totals.items() if other != name]
        if opposite and opposite in name:
            doubt = f"by its name, this sheet may not hold {table.kind}."
        elif halls := _halls_belied(name, rows_by_sheet[name], hall_names):
            doubt = (
                f"by its name, this sheet may not be of hall {min(halls)}, for which it would "
                "count. If so, give its own hall with --store-id or in a site_id (门店) column."
            )
        elif others and (MENTIONS_TOTAL.search(name) or _SUMMARY_OR_COPY.search(plain(name))):
            doubt = "by its name, this sheet may be a summary or a copy."
        elif own and own in (*others, sum(others, Counter[object]())):
            doubt = "this sheet comes to the same as others, so one may be a summary or a copy."
        else:
            continue
        line = rows_by_sheet[name][0]["line"]
        yield Problem(path, f"{doubt} {NAME_THE_SHEETS}", line, sheet=name)


def _halls_belied(
    sheet_name: str, rows: Sequence[Mapping[str, Any]], hall_names: Mapping[int, str]
) -> set[int]:
    """The halls of the rows, if the sheet is named after a hall and it is not theirs."""
    text = plain(sheet_name)
    halls = {row["site_id"] for row in rows if "site_id" in row}

    def is_named(name: str) -> bool:
        # One hall's name may be the start of another's, as in 朗朗桌球 and 朗朗桌球二店.
        branch = _BRANCH.search(text.replace(name, " "))
        return branch[0] in name if branch else name in text

    named = {
        hall
        for hall, name in (dict.fromkeys(halls, "") | dict(hall_names)).items()
        if hall in map(int, re.findall("[0-9]{6,}", text)) or (name and is_named(plain(name)))
    }
    return halls - named if named or _BRANCH.search(text) else set()


def _totals(table: ImportTable, rows: Sequence[Mapping[str, Any]]) -> Counter[object]:
    """In fen, by hall and month. A row lacks the cells that were refused."""
    totals = Counter[object]()
    for row in rows:
        if (day := row.get("biz_date")) and (amount := row.get(table.amounts[0].name)):
            totals[row.get("site_id"), day.year, day.month] += int(amount * 100)
    return totals
