"""Identifiers that stand in SQL for variables with no known value, so that it still parses."""

import re

HOLE = re.compile(r"_hole_((?:[0-9a-f]{2})*)_")


def hole(name: str) -> str:
    return f"_hole_{name.encode().hex()}_"


def has_hole(text: str) -> bool:
    return HOLE.search(text) is not None


def spelled(text: str) -> str:
    """With each hole written as `${name}` again."""
    return HOLE.sub(lambda found: f"${{{bytes.fromhex(found[1]).decode(errors='replace')}}}", text)
