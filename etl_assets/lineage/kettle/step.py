"""A step as its reader sees it, and what steps do to the fields of a stream."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeAlias

from etl_assets.lineage.kettle.run import Run
from etl_assets.lineage.model import Role
from etl_assets.lineage.rows import Field, Origin, Rows, merged, stacked, unknown_rows
from etl_assets.lineage.scan_files import Element, text, texts
from etl_assets.lineage.sql.reshaping import renamed


@dataclass
class Step:
    """`inputs` are by the step that sends them. `outputs` are for targets that get other rows."""

    run: Run
    node: Element
    inputs: dict[str, Rows]
    outputs: dict[str, Rows] = field(default_factory=dict)

    @property
    def rule(self) -> str:
        return f"{self.text('type')} {self.text('name')}"

    def text(self, path: str) -> str:
        return text(self.node, path)

    def texts(self, path: str) -> list[str]:
        return texts(self.node, path)

    def is_on(self, path: str) -> bool:
        return is_on(self.node, path)

    def rows(self, apart_from: str | None = None) -> Rows:
        return mixed([rows for name, rows in self.inputs.items() if name != apart_from])

    def input_named_in(self, path: str) -> Rows:
        name = self.node.findtext(path) or ""
        return self.inputs.get(name) or unknown_rows(f"no rows come from the step {name}")

    def computed(self, rows: Rows, names: Iterable[str], rule: str = "") -> Origin:
        return merged(map(rows.find, names)).by(rule or self.rule)

    def used(self, rows: Rows, names: Iterable[str], role: Role) -> Origin:
        return merged(map(rows.find, names)).used_to(role, self.rule)

    def unknown(self, reason: str) -> Rows:
        self.run.findings.note(reason)
        return unknown_rows(f"step {self.text('name')}: {reason}")


StepReader: TypeAlias = Callable[[Step], Rows]


def is_on(node: Element, path: str) -> bool:
    return text(node, path).upper() in ("Y", "YES", "T", "TRUE")


def mixed(streams: Sequence[Rows]) -> Rows:
    """Kettle mixes rows by position, so a stream that names its fields otherwise still feeds."""
    if not streams:
        return Rows()
    first = streams[0]
    names = [each.name for each in first.fields]

    def aligned(rows: Rows) -> Rows:
        is_comparable = not rows.unlisted and not first.unlisted and len(rows.fields) == len(names)
        return renamed(rows, names) if is_comparable and not all(map(rows.listed, names)) else rows

    return stacked([first, *map(aligned, streams[1:])])


def added(rows: Rows, fields: Iterable[tuple[str, Origin]]) -> Rows:
    """A name that is taken gets a number, as in Kettle."""
    result = list(rows.fields)
    taken = {each.name for each in result}
    for given, origin in fields:
        name = base = given.lower()
        numbers = count(1)
        while name in taken:
            name = f"{base}_{next(numbers)}"
        if name:
            taken.add(name)
            result.append(Field(name, origin))
    return replace(rows, fields=tuple(result))


def replaced(rows: Rows, name: str, origin: Origin, new_name: str = "") -> Rows:
    new = Field((new_name or name).lower(), origin)
    if not rows.listed(name.lower()):
        return added(rows, [new])
    return replace(
        rows, fields=tuple(new if old.name == name.lower() else old for old in rows.fields)
    )


def removed(rows: Rows, names: Iterable[str]) -> Rows:
    gone = {name.lower() for name in names}
    return replace(rows, fields=tuple(each for each in rows.fields if each.name not in gone))


def having(rows: Rows, names: Iterable[str]) -> Rows:
    """A key must be among the fields of `select *`, so a namesake that joins it is numbered."""
    unlisted = dict.fromkeys(name.lower() for name in names if not rows.listed(name.lower()))
    return added(rows, ((name, rows.find(name)) for name in unlisted if rows.unlisted))


def only(rows: Rows, fields: Iterable[tuple[str, Origin]]) -> Rows:
    return added(Rows().consulting(rows), fields)


def joined(left: Rows, right: Rows) -> Rows:
    return added(left.beside(replace(right, fields=())), right.fields)
