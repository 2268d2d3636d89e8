"""Rows on their way through a query or a Kettle stream, with where each field came from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from etl_assets.lineage.model import Column, Dataset, Role
from etl_assets.lineage.sql.wording import wordings

# How the name of a column with no alias begins.
UNNAMED = "_col"
# Between the rules of a column's branches.
OR = "; or "
MAX_BRANCH_RULES = 10


class Source(NamedTuple):
    """With no column, the dataset's rows as such, which is what `count(*)` reads."""

    dataset: Dataset
    column: Column | None = None


class Use(NamedTuple):
    """A source that filters, joins, groups or orders, and the clause in which it does."""

    source: Source
    role: Role
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a value comes from. `doubts` are the reasons why a part of that is not known."""

    sources: frozenset[Source] = frozenset()
    uses: frozenset[Use] = frozenset()
    doubts: frozenset[str] = frozenset()
    rule: str = ""

    @property
    def is_constant(self) -> bool:
        return not self.sources and not self.doubts

    def used_to(self, role: Role, rule: str = "") -> "Origin":
        uses = self.uses.union(Use(source, role, rule) for source in self.sources)
        return Origin(uses=uses, doubts=self.doubts)

    def by(self, rule: str) -> "Origin":
        return Origin(self.sources, self.uses, self.doubts, rule)


def doubt(reason: str) -> Origin:
    return Origin(doubts=frozenset([reason]))


def merged(origins: Iterable[Origin]) -> Origin:
    parts = list(origins)
    if len(parts) == 1:
        return parts[0]
    return Origin(
        frozenset().union(*(part.sources for part in parts)),
        frozenset().union(*(part.uses for part in parts)),
        frozenset().union(*(part.doubts for part in parts)),
        next((part.rule for part in parts if part.rule), ""),
    )


def either(origins: Iterable[Origin]) -> Origin:
    """A value that comes from any one of `origins`, with the rule of each."""
    parts = list(origins)
    if not any(part.rule for part in parts):
        return merged(parts)
    rules = [*dict.fromkeys(rule for part in parts for rule in (part.rule or "as is").split(OR))]
    shown = rules if len(rules) <= MAX_BRANCH_RULES else [*rules[:MAX_BRANCH_RULES], "…"]
    return merged(parts).by(OR.join(shown))


class Field(NamedTuple):
    name: str
    origin: Origin


@dataclass(frozen=True, slots=True)
class Unlisted:
    """Fields that nothing lists: those of the same name in each of `datasets`, plus `origin`."""

    datasets: tuple[Dataset, ...] = ()
    origin: Origin = Origin()

    def field(self, name: str) -> Origin:
        sources = frozenset(Source(dataset, Column(name)) for dataset in self.datasets)
        return replace(self.origin, sources=sources | self.origin.sources)

    def __str__(self) -> str:
        return " and ".join(map(str, self.datasets)) or "a source that lists no columns"


@dataclass(frozen=True, slots=True)
class Rows:
    """Field names are in lower case. `shaping` holds the uses that decide which rows there are.

    `reads` is every dataset that was consulted. Where there are `unlisted` fields, only the first
    `placed` of `fields` are known to stand at their positions.
    """

    fields: tuple[Field, ...] = ()
    unlisted: tuple[Unlisted, ...] = ()
    reads: frozenset[Dataset] = frozenset()
    shaping: Origin = Origin()
    placed: int = 0

    @property
    def positioned(self) -> tuple[Field, ...]:
        return self.fields[: self.placed] if self.unlisted else self.fields

    def listed(self, name: str) -> Origin | None:
        return next((field.origin for field in self.fields if field.name == name), None)

    def may_have(self, name: str) -> bool:
        return bool(self.unlisted or self.listed(name.lower()))

    def find(self, name: str) -> Origin:
        name = name.lower()
        if found := self.listed(name) or self._unnamed(name):
            return found
        if len(self.unlisted) == 1:
            return self.unlisted[0].field(name)
        if self.unlisted:
            holders = " or ".join(map(str, self.unlisted))
            return doubt(f"{name} may come from {holders}; a catalogue would tell")
        return doubt(f"nothing upstream provides {name}")

    def _unnamed(self, name: str) -> Origin | None:
        """Databases call a column with no alias after its expression, or after its function."""
        for label, origin in self.fields:
            if label.startswith(UNNAMED):
                rule = _squeezed(origin.rule.partition(OR)[0])
                is_function = not self.unlisted and rule.startswith(f"{name}(")
                if is_function or rule in map(_squeezed, wordings(name)):
                    return origin
        return None

    def at(self, position: int) -> Origin:
        if position < len(self.positioned):
            return self.fields[position].origin
        if self.unlisted and not self.unlisted[0].datasets:
            return self.unlisted[0].origin
        if self.unlisted:
            return doubt(f"the order of the columns of {self.unlisted[0]} needs a catalogue")
        return doubt(f"there is no column number {position + 1}")

    def counted(self) -> Origin:
        return Origin(frozenset(map(Source, self.reads)))

    def shaped_by(self, *origins: Origin) -> "Rows":
        return replace(self, shaping=merged([self.shaping, *origins]))

    def consulting(self, *others: "Rows") -> "Rows":
        """The same fields, in rows that also depend on `others`."""
        reads = self.reads.union(*(other.reads for other in others))
        return replace(self, reads=reads).shaped_by(*(other.shaping for other in others))

    def beside(self, other: "Rows") -> "Rows":
        return replace(
            self.consulting(other),
            fields=self.fields + other.fields,
            unlisted=self.unlisted + other.unlisted,
            placed=self.placed if self.unlisted else len(self.fields) + len(other.positioned),
        )


def dataset_rows(dataset: Dataset, columns: Iterable[Column] | None = None) -> Rows:
    """Without `columns`, any name is taken to be a column of the dataset."""
    reads = frozenset([dataset])
    if columns is None:
        return Rows(unlisted=(Unlisted((dataset,)),), reads=reads)
    fields = (Field(each.name, Origin(frozenset([Source(dataset, each)]))) for each in columns)
    return Rows(tuple(fields), reads=reads)


def stacked(streams: Sequence[Rows]) -> Rows:
    """Rows that arrive from any one of `streams`, whose fields are matched by name."""
    if len(streams) < 2:
        return streams[0] if streams else Rows()
    fields = (
        Field(name, either(rows.find(name) for rows in streams if rows.may_have(name)))
        for name in dict.fromkeys(field.name for rows in streams for field in rows.fields)
    )
    layouts = list(dict.fromkeys(rows.unlisted for rows in streams if rows.unlisted))
    unlisted = tuple(each for layout in layouts for each in layout)
    if layouts and all(len(layout) == 1 for layout in layouts):
        datasets = tuple(dict.fromkeys(dataset for each in unlisted for dataset in each.datasets))
        unlisted = (Unlisted(datasets, merged(each.origin for each in unlisted)),)
    return Rows(tuple(fields), unlisted).consulting(*streams)


def unknown_rows(reason: str) -> Rows:
    return Rows(unlisted=(Unlisted(origin=doubt(reason)),), shaping=doubt(reason))


def _squeezed(expression: str) -> str:
    return re.sub(r"\s|'[^']*'", "", expression.lower())
