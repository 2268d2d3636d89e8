"""Cuts SQL into words, far enough to find statements in text that sqlglot cannot parse whole."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

from etl_assets.lineage.sql.holes import HOLE

BACKSLASH_DIALECTS = frozenset({"mysql", "hive", "spark", "doris", "starrocks", "clickhouse"})
# After any other word, a variable cannot be a value or a name: it stands for a piece of SQL.
BEFORE_OPERAND = re.compile(
    r"select|from|join|where|and|or|on|by|in|r?i?like|regexp|between|as|when|then|else|not|into|"
    r"table|view|update|set|having|distinct|is|case|using|exists|call|exec|truncate|date|"
    r"[-+*/%=<>(,.|&^~!:]"
)
BEFORE_NUMBER = frozenset({"top", "limit", "offset", "interval", "first", "next"})
ARGUMENT = "_argument_"


class Word(NamedTuple):
    """`text` is in lower case. `depth` counts the brackets that are open before it."""

    text: str
    start: int
    end: int
    depth: int


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    escape = r"\\.|" if dialect in BACKSLASH_DIALECTS else ""
    hash_comment = r"|\#[^\n]*" if dialect == "mysql" else ""
    bracketed = r"|\[[^\]\n]*\]" if dialect == "tsql" else ""
    return re.compile(
        rf"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z){hash_comment})
        |'(?:{escape}[^'])*+'|"(?:{escape}[^"])*+"|`[^`]*`{bracketed}
        |\$\w*\$|[@\#]*\w+|\S""",
        re.S | re.X,
    )


def words(sql: str, dialect: str) -> Iterator[Word]:
    depth = 0
    for found in _pattern(dialect).finditer(sql):
        if not found["comment"]:
            word = found[0].lower()
            yield Word(word, *found.span(), depth)
            depth = 0 if word == ";" else depth + (word == "(") - (word == ")")


def prepared(sql: str, dialect: str) -> tuple[str, list[str]]:
    """Numbers each `?`, and takes out the holes that stand for pieces of SQL, which it returns."""
    if "?" not in sql and not HOLE.search(sql):
        return sql, []
    pieces, fragments, numbers = [], [], count()
    done, before = 0, ";"
    for word in words(sql, dialect):
        is_whole = HOLE.fullmatch(word.text) is not None
        takes_operand = BEFORE_OPERAND.fullmatch(before) is not None
        if (is_whole or word.text == "?") and before in BEFORE_NUMBER:
            pieces += [sql[done : word.start], "1"]
            done = word.end
        elif word.text == "?" and takes_operand:
            pieces += [sql[done : word.start], f" {ARGUMENT}{next(numbers)} "]
            done = word.end
        elif is_whole and not takes_operand:
            pieces.append(sql[done : word.start])
            fragments.append(word.text)
            done = word.end
            continue
        before = word.text
    return "".join([*pieces, sql[done:]]), fragments
