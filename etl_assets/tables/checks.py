"""The checks that a table declares in its header."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """Rows that match `where` are bad. They fail their day, unless the check is a warning."""

    name: str
    about: str
    where: str
    warning: bool
