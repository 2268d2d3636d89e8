"""An expression from a scanned file, in the words that its rule is shown in."""

from contextlib import suppress
from functools import lru_cache

from sqlglot import ErrorLevel, exp, parse_one
from sqlglot.generator import Generator

from etl_assets.lineage.scan_secrets import SQL_STRING, masked
from etl_assets.lineage.sql.holes import spelled

GENERATOR = Generator(comments=False, unsupported_level=ErrorLevel.IGNORE)


def rule_text(node: exp.Expr) -> str:
    return masked(spelled(GENERATOR.generate(node, copy=False)), SQL_STRING)


@lru_cache(maxsize=1000)
def wordings(expression: str) -> tuple[str, ...]:
    """As written and as a rule, in the dialects that name a column after its expression."""
    found = [expression]
    for dialect in ("mysql", "oracle") if "(" in expression else ():
        # Besides its own errors, sqlglot's function builders raise whatever bad arguments cause.
        with suppress(Exception):
            found.append(rule_text(parse_one(expression, dialect)))
    return tuple(found)
