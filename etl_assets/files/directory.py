"""The halls, assistants and members that a spreadsheet may name, and how a cell names one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from etl_assets.files import cells
from etl_assets.files.cells import FORMAT_AS_TEXT, SPREADSHEET_DIGITS, CellError
from etl_assets.files.sheet import Cell

_DIGITS = re.compile(r"(?:\+86|\(\+?86\))?[ -]?([0-9][0-9, -]*)(?:\.0+|号)?")
_ID_LIKE = re.compile(r"[0-9]{16,18}|[0-9.,]+e\+[0-9]+")
_IDS_SHOWN = 5


class Roll:
    """Ids, each with the other names by which people know it."""

    def __init__(self, entries: Iterable[tuple[int, *tuple[str | None, ...]]] = ()) -> None:
        self.ids: set[int] = set()
        self._named: dict[str, set[int]] = defaultdict(set)
        for id_, *names in entries:
            self.ids.add(id_)
            for name in filter(None, (str(id_), *names)):
                self._named[_key(name)].add(id_)

    def find(self, cell: Cell, unknown: str) -> int:
        key = _key(cell.text)
        if cell.is_number and len(key) > SPREADSHEET_DIGITS and not _is_exact(key):
            raise CellError(f"is stored as a number, which keeps 15 digits. {FORMAT_AS_TEXT}")
        found = self._named.get(key, set())
        if len(found) > 1:
            listed = ", ".join(map(str, sorted(found)[:_IDS_SHOWN]))
            raise CellError(f"could be any of {len(found)}. Write the id instead, as in {listed}.")
        if found:
            return min(found)
        if _ID_LIKE.fullmatch(key):
            # It has the better explanation, if the cell is what a spreadsheet left of an id.
            cells.read_id(key, self.ids)
        raise CellError(unknown)


@dataclass(frozen=True)
class Directory:
    halls: Roll
    # By hall.
    assistants: Mapping[int, Roll]
    members: Roll
    # Of every hall that ODS knows, including those that a file may not name.
    hall_names: Mapping[int, str] = field(default_factory=dict)

    @property
    def only_hall(self) -> int | None:
        return min(self.halls.ids) if len(self.halls.ids) == 1 else None


def _key(name: str) -> str:
    """A spreadsheet drops the zeros of job number 007, and people group a phone number's digits."""
    text = cells.plain(name).casefold()
    if digits := _DIGITS.fullmatch(text):
        return re.sub("[^0-9]", "", digits[1]).lstrip("0") or "0"
    return " ".join(text.split())


def _is_exact(digits: str) -> bool:
    """Programs other than spreadsheets can store 16 digits, and then the last need not be 0."""
    return digits.isdecimal() and not digits.endswith("0") and int(digits) < 2**53
