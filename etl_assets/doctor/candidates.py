"""Ranks the undeclared fields that a missing field may have been renamed to."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from etl_assets.records import exact_json
from etl_assets.records.values import READERS, UnreadableError
from etl_assets.tables.spec import FieldType

# From this score on, a candidate is worth naming as the likely one.
LIKELY = 0.6
SYNONYMS = (
    "amount amt money fee sum price charge",
    "time at date",
    "delete deleted del removed",
    "site shop store hall",
    "pay paid payment",
    "id no key",
    "type kind",
    "status state",
    "name title",
)
_STANDARD = {word: line.split()[0] for line in SYNONYMS for word in line.split()}
# A word that half of all fields have says little about any of them.
_WEIGHTS = {"is": 0.1, "flag": 0.1, "amount": 0.4, "id": 0.4, "name": 0.4, "time": 0.4}


class Candidate(NamedTuple):
    score: float
    name: str


@dataclass(frozen=True)
class Vacancy:
    """A name that the table's file expects, and the sampled records that lack it."""

    source: str
    kind: FieldType
    records: Sequence[Mapping[str, object]]
    is_key: bool = False
    # The fields that something other than their name points to.
    favoured: Collection[str] = ()

    def candidates(self, undeclared: Collection[str]) -> list[Candidate]:
        scored = (Candidate(self._score(name), name) for name in undeclared)
        return sorted((it for it in scored if it.score), key=lambda it: (-it.score, it.name))

    def _score(self, name: str) -> float:
        values = [record[name] for record in self.records if name in record]
        if 2 * len(values) <= len(self.records) or not _fit(self.kind, values):
            return 0
        distinct = len(set(map(exact_json.encode, values)))
        if self.is_key and distinct < len(values):
            return 0
        # A field that never varies is most often one that the hall does not use.
        variety = 0.15 if distinct > 1 else 0.01
        # Few fields differ in every record, so one that does is halfway to being the key.
        signs = (name in self.favoured) + (self.is_key and distinct > 1) / 2
        return similarity(self.source, name) + variety + LIKELY * signs


def assign(options: Mapping[str, list[Candidate]]) -> dict[str, str]:
    """The likely new name for each old one. The best matches choose first, and none is shared."""
    chosen: dict[str, str] = {}
    pairs = [(-it.score, old, it.name) for old, some in options.items() for it in some]
    for negated_score, old, new in sorted(pairs):
        if -negated_score >= LIKELY and old not in chosen and new not in chosen.values():
            chosen[old] = new
    return chosen


def similarity(one: str, other: str) -> float:
    """From 0 to 1: mostly the words that they share, and for the rest their spelling."""
    ours, theirs = _words(one), _words(other)
    shared = 2 * _weight(ours & theirs) / (_weight(ours) + _weight(theirs) or 1)
    spelling = SequenceMatcher(None, one.lower(), other.lower()).ratio()
    return spelling if spelling > 0.9 else 0.8 * shared + 0.2 * spelling


def _words(name: str) -> set[str]:
    words = (word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))
    return {_STANDARD.get(word, word) for word in words}


def _weight(words: set[str]) -> float:
    return sum(_WEIGHTS.get(word, 1) for word in words)


def _fit(kind: FieldType, values: list[object]) -> bool:
    present = [value for value in values if value is not None]
    # The readers of these two types take anything at all.
    shapes = {"text": str, "json": list | dict}
    if kind in shapes:
        return any(isinstance(value, shapes[kind]) and value for value in present)
    try:
        read = [READERS[kind](value) for value in present]
    except UnreadableError:
        return False
    return any(value is not None for value in read)
