"""Finds and parses the statements that move data, in scripts and in the bodies of procedures."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import normalize

import sqlglot
from sqlglot import exp

from etl_assets.lineage.sql.words import Word, words

# sqlglot's warnings quote the statement, which may hold a password.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

# Tried in this order, unless the text shows the signs of one.
SIGNS = {
    "postgres": r"::|\$\$\s*(?:begin|declare|language)|\bilike\b|\bon conflict\b",
    "mysql": r"`|^[ \t]*#\s|\b(?:ifnull|date_format|group_concat|curdate|str_to_date)\s*\(|"
    r"\bon duplicate key\b|^[ \t]*delimiter\b|\bengine\s*=|@\w+\s*:=|"
    r"\b(?:timestamp(?:diff|add)|date_(?:add|sub)|from_unixtime)\s*\(|\blimit\s+\w+\s*,|"
    # Text in double quotes, which other dialects would take for a column.
    r'\blike\s+"|(?<=[\w)])\s?=\s?"[^"]*"(?!\.)',
    "tsql": r"(?<![\w\])])\[[^\W\d][^\]\n]*\]|\bselect\s+top\b|\bnolock\b|\bgetdate\s*\(|"
    r"^[ \t]*go *$|\b(?:into|table|from)\s+#|\bdeclare\s+@|\b(?:cross|outer)\s+apply\b|\bdbo\.|"
    r"\bdate(?:add|part|name)\s*\(|\bdatediff\s*\(\s*\w+\s*,(?=(?:[^,()]|\([^()]*\))+,)|"
    r"\bconvert\s*\(\s*n?(?:var)?char\b|(?<![\w'])@(?=\w)|\bin\s*\(\s*\[|"
    r"\bselect\s+[^\W\d]\w*\s*=",
    "oracle": r"\b(?:sysdate|rownum|varchar2|minus|dual)\b|\b(?:nvl|decode)\s*\(|\(\+\)",
    "spark": r"\binsert\s+overwrite\b|\blateral\s+view\b|\bstored\s+as\b|\bpartitioned\s+by\b",
}
SIGN_PATTERNS = {dialect: re.compile(signs, re.I | re.M) for dialect, signs in SIGNS.items()}
QUERIES = frozenset({"select", "with"})
CHANGES = frozenset({"insert", "update", "delete", "merge"})
CALLS = frozenset({"exec", "execute", "call", "prepare", "perform"})
VERBS = QUERIES | CHANGES | CALLS | {"create", "alter", "drop", "truncate", "set", "declare"}
# These begin a statement only where nothing precedes them.
OPENERS = VERBS | {"(", "from", "replace", "copy", "load", "bulk", "rename", "use"}
CONTROL = frozenset(
    {"begin", "end", "if", "else", "while", "go", "print", "return", "commit", "rollback", "loop"}
    | {"open", "close", "deallocate", "raiserror", "delimiter", "exception"}
)
# A verb after one of these belongs to the statement that it is in.
CONTINUING = frozenset(
    {"union", "all", "except", "intersect", "minus", "distinct", "for", "key", "do", "on", "then"}
    | {"as", ".", ",", "character", "or", "commit", "bulk"}
)
DOLLAR_QUOTE = re.compile(r"\$\w*\$")
ROUTINE = re.compile(
    r"(?:create|alter)\s+(?:or\s+\w+\s+)?(?:definer\S*\s+|\w*editionable\s+)?"
    r"(?:proc|procedure|function|trigger|package|event)\b",
    re.I,
)
# What must be understood. Indexes, grants, settings and the like move no data.
MOVES_DATA = re.compile(
    r"\(|(?:select|with|from|insert|update|delete|merge|replace|copy|load|bulk|truncate|rename)\b|"
    r"create\s+(?:\S+\s+){0,8}?(?:table|view)\b|alter\s+table\s+\S+\s+(?:rename|exchange|switch)\b|"
    r"(?:set|declare)\b.*\(\s*select\b|declare\s+@\w+\s+(?:as\s+)?table\b",
    re.I | re.S,
)
# Statements that name no column, and programs' own commands, which need no explaining.
HARMLESS = (
    VERBS
    | CONTROL
    | {"grant", "revoke", "comment", "analyze", "vacuum", "use", "show", "start", "lock", "unlock"}
    | {"refresh", "explain", "describe", "desc", "optimize", "flush", "msck", "add", "reset", "/"}
)


# What sqlglot does not parse, and what has the same lineage.
RESPELLINGS = [
    (re.compile(spelling, re.I), plain)
    for spelling, plain in (
        (r"^replace\s+(?:into\s+)?", "insert into "),
        (r"^rename\s+(?:table\s+)?(\S+)\s+to\b", r"alter table \1 rename to"),
        (r"\bdistinctrow\b", "distinct"),
        (r"([<>!]) +=", r"\1="),
        (r"\bwith\s*(?:\(\s*security_\w+[^)]*\)|schemabinding)", ""),
        (r"\bon\s+commit\s+(?:drop|\w+\s+rows)\b", ""),
        (r"\b(?:bulk\s+collect\s+into|into\s+strict)\b", "into"),
        (r"\bwith\s+(?:read\s+only|(?:\w+\s+)?check\s+option|ur)$", ""),
    )
]
# Oracle reads these as their ASCII twins. To the others, they are letters of a name.
FULL_WIDTH = re.compile(r'"[^"]*"|([（），])')


class Statement(NamedTuple):
    """`tree` is None for a call or for control flow, and for what could not be parsed."""

    line: int
    verb: str
    text: str
    dialect: str
    tree: exp.Expr | None = None
    is_unreadable: bool = False
    is_in_routine: bool = False


def likely_dialects(sql: str, declared: str | None) -> list[str]:
    """A declared dialect comes first. The others read what sqlglot's grammar for it lacks."""
    if declared:
        return [declared, *(dialect for dialect in SIGNS if dialect != declared)]
    found = {dialect: len(set(signs.findall(sql))) for dialect, signs in SIGN_PATTERNS.items()}
    if found["spark"]:
        found["mysql"] = 0  # Both quote with backticks.
    return sorted(SIGNS, key=lambda dialect: -found[dialect])


def statements(sql: str, dialects: Sequence[str]) -> Iterator[Statement]:
    is_in_routine = False
    line, counted = 1, 0
    for chunk in _between_semicolons(sql, dialects[0]):
        if not chunk:
            is_in_routine = False
            continue
        text = sql[chunk[0].start : chunk[-1].end]
        opens_routine = bool(ROUTINE.match(text)) or chunk[0].text in ("do", "declare")
        is_in_routine |= opens_routine
        whole = None if opens_routine else _parsed(text, dialects)
        pieces = [chunk] if whole else list(_without_semicolons(sql, chunk))
        for piece in pieces:
            line += sql.count("\n", counted, piece[0].start)
            counted = piece[0].start
            verb, part = piece[0].text, sql[piece[0].start : piece[-1].end]
            parsed = whole if part == text else _parsed(part, dialects)
            tree, dialect = parsed or (None, dialects[0])
            is_known = verb in HARMLESS or is_in_routine or len(pieces) > 1
            matters = (MOVES_DATA.match(part) and not ROUTINE.match(part)) or not is_known
            yield Statement(
                line, verb, part, dialect, tree, bool(matters and not tree), is_in_routine
            )


def _parsed(text: str, dialects: Sequence[str]) -> tuple[exp.Expr, str] | None:
    if not MOVES_DATA.match(text) and not re.match(r"(?:drop|alter)\s+table|use\b", text, re.I):
        return None
    for spelling, plain in RESPELLINGS:
        text = spelling.sub(plain, text)
    for dialect in dialects:
        try:
            tree = sqlglot.parse_one(_half_width(text) if dialect == "oracle" else text, dialect)
        # Besides its own errors, sqlglot's function builders raise whatever bad arguments cause.
        except Exception:
            continue
        if not isinstance(tree, exp.Command | exp.Block | exp.Condition | exp.Alias):
            return tree, dialect
    return None


def _half_width(text: str) -> str:
    return FULL_WIDTH.sub(lambda found: normalize("NFKC", found[1] or "") or found[0], text)


def _between_semicolons(sql: str, dialect: str) -> Iterator[list[Word]]:
    """Dollar quotes end a statement too, which lays a routine's body bare.

    An empty list marks the end of a routine or a batch.
    """
    chunk: list[Word] = []
    is_quoted = False
    for word in words(sql, dialect):
        is_text = dialect == "postgres" and bool(chunk) and chunk[0].text in QUERIES | CHANGES
        is_quote = DOLLAR_QUOTE.fullmatch(word.text) is not None and (is_quoted or not is_text)
        is_quoted ^= is_quote
        may_end_batch = word.text == "go" or (word.text == "/" and not chunk)
        ends_batch = may_end_batch and _is_alone_on_line(sql, word)
        if word.text != ";" and not is_quote and not ends_batch:
            chunk.append(word)
            continue
        if chunk:
            yield chunk
        if ends_batch or (is_quote and not is_quoted):
            yield []
        chunk = []
    yield chunk


def _is_alone_on_line(sql: str, word: Word) -> bool:
    end = sql.find("\n", word.end)
    line = sql[sql.rfind("\n", 0, word.start) + 1 : end if end >= 0 else None]
    return line.strip().lower() == word.text


@dataclass
class _Piece:
    """A statement that is being gathered, with the verbs met so far at its own depth."""

    words: list[Word]
    is_data: bool
    seen: set[str] = field(default_factory=set)
    open_cases: int = 0

    def ends_before(self, word: Word, following: str) -> bool:
        first, text = self.words[0], word.text
        if text == "replace" and following == "into":
            return True
        if not self.is_data:
            return self._leaves_control(word, following)
        if word.depth != first.depth:
            return False
        if text == ")":
            return True
        self.open_cases += text == "case"
        if self.open_cases:
            self.open_cases -= text == "end"
            return False
        ends = self.words[-1].text not in CONTINUING and self._is_new(text, following)
        self.seen.add(text)
        return ends or (first.text == "declare" and text in QUERIES)

    def _leaves_control(self, word: Word, following: str) -> bool:
        if self.words[0].text in ("grant", "revoke") and "to" not in self.seen:
            self.seen.add(word.text)
            return False
        if word.text == "with":
            return self.words[-1].text in CONTROL | {"(", "as", "is", "for", "then", "query"}
        is_event = following in ("on", "or", "of", ",", "as", "to")  # As in a trigger's heading.
        return word.text == "select" or (word.text in VERBS and word.depth <= 0 and not is_event)

    def _is_new(self, text: str, following: str) -> bool:
        seen = self.seen | {self.words[0].text}
        if text == "if":
            return self.words[-1].text not in ("table", "view", "select", "=") or following == "("
        if text in ("select", "exec", "execute"):
            awaits_rows = seen & {"insert", "replace", "with", "create", "from"}
            is_done = seen & {"select", "values", "update", "delete", "exec", "execute"}
            is_bare_table = "create" in seen and "as" not in seen
            return not awaits_rows or bool(is_done) or is_bare_table
        if text == "fetch":
            return following != "first" and self.words[-1].text not in ("row", "rows")
        if text == "set":
            return not seen & {"update", "alter"} or ("set" in seen and "merge" not in seen)
        if text in CHANGES:
            return following != "(" and not ("with" in seen and not seen & (CHANGES | {"select"}))
        return text in CONTROL or (text in VERBS and text != "with")


def _without_semicolons(sql: str, chunk: list[Word]) -> Iterator[list[Word]]:
    """T-SQL needs no semicolons, and control flow surrounds the statements of any procedure."""
    piece = None
    for word, following in zip(chunk, [*(each.text for each in chunk[1:]), ""], strict=True):
        if piece and not piece.ends_before(word, following):
            piece.words.append(word)
            continue
        is_data = word.text in (VERBS | {"replace"} if piece else OPENERS) and not ROUTINE.match(
            sql, word.start
        )
        if piece:
            yield piece.words
        piece = _Piece([word], is_data)
    if piece:
        yield piece.words
