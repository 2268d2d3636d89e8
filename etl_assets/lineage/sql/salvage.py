"""The tables that a statement names, for one whose columns are lost because it does not parse."""

import re
from collections.abc import Iterator

from etl_assets.lineage.model import Dataset
from etl_assets.lineage.sql.names import dataset_named
from etl_assets.lineage.sql.words import words

PART = r"""(?:[^\W\d]\w*+|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
TABLE = re.compile(rf"\s*(\#*{PART}(?:\.{PART})*+)(?![.@])")
TARGET = re.compile(
    rf"(?:insert|merge|replace)\s+(?:(?:into|overwrite|table|ignore)\s+)+{TABLE.pattern}", re.I
)
AFTER_TABLES = frozenset(
    {"select", "where", "group", "order", "having", "union", "limit", "set", "window", "connect"}
    | {"start", "qualify", "lateral", "for", "into", "values", "only", "from", "join", "on", "dual"}
)


def named_target(sql: str) -> Dataset | None:
    return dataset_named(found[1]) if (found := TARGET.match(sql)) else None


def named_sources(sql: str, dialect: str) -> Iterator[Dataset]:
    """Only a FROM that belongs to a SELECT counts, unlike that in `extract(day from x)`."""
    defined = re.findall(r"\b(\w+)\s*(?:\([\w\s,]*\)\s*)?\bas\s*\(", sql.lower())
    clauses: dict[int, str] = {}
    before = ""
    for word in words(sql, dialect):
        if word.text == "(":
            clauses.pop(word.depth + 1, None)
        elif word.text == "from" and word.depth in clauses and before != "distinct":
            clauses[word.depth] = "from"
        elif word.text == "select" or (
            word.text in AFTER_TABLES - {"from", "join", "on"} and word.depth in clauses
        ):
            clauses[word.depth] = word.text
        before = word.text
        if word.text not in ("from", "join", ",") or clauses.get(word.depth) != "from":
            continue
        found = TABLE.match(sql, word.end)
        if found and not sql.startswith("(", found.end()):
            table = dataset_named(found[1])
            if table.schema or table.name not in (*defined, *AFTER_TABLES):
                yield table
