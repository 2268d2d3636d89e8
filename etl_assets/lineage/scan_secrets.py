"""Keeps passwords out of what a scan reports."""

import re

SECRET_NAME = re.compile(
    r"passw|passphrase|pwd|(?<![a-z])pass(?![a-z])|secret|token|密码|口令", re.I
)
SQL_STRING = re.compile(r"'(?:[^']|'')*'")
# One that is never closed runs to the end, so that no text is searched twice.
FORMULA_STRING = re.compile(r""""(?:\\.|[^"])*+"?|'(?:\\.|[^'])*+'?""", re.S)
RULE_LENGTH = 500


def masked(rule: str, strings: re.Pattern[str] = FORMULA_STRING) -> str:
    """Any quoted text can be a key or a connection string, so none is kept."""
    rule = " ".join(strings.sub("'…'", rule).split())
    if SECRET_NAME.search(rule):
        return "(withheld)"
    return rule if len(rule) <= RULE_LENGTH else f"{rule[:RULE_LENGTH]}…"


def without_login(location: str) -> str:
    """A URL loses its user, password and query. A plain path is left alone."""
    if "://" not in location:
        return location
    return re.split(r"[?;#]", re.sub(r"(?<=://).*@", "", location, flags=re.S))[0]
