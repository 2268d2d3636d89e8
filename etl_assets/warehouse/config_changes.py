"""How one version of a configuration table differs from another: in rows, and in days."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from etl_assets.days import ONE_DAY, DayRange, merged
from etl_assets.files.rules import Rule, as_text, days_in_force, days_in_words
from etl_assets.tables.spec import ConfigTable

# Columns that do not alter what a rule says about a day on which it is in force.
INERT = ("effective_from", "effective_to", "note")


def same_rules(before: Iterable[Rule], after: Iterable[Rule]) -> bool:
    return {frozenset(rule.items()) for rule in before} == {frozenset(r.items()) for r in after}


def affected_days(before: Iterable[Rule], after: Iterable[Rule]) -> list[DayRange]:
    """The days on which something holds in one version and not in the other."""
    old, new = _edges(before), _edges(after)
    ranges = []
    for content in old.keys() | new.keys():
        # Each edge switches a rule on or off, so the versions disagree between the unshared ones.
        edges = sorted(old[content] ^ new[content])
        for first, after_last in zip(edges[::2], edges[1::2], strict=True):
            ranges.append(DayRange(first, after_last - ONE_DAY))
    return merged(ranges)


def describe(table: ConfigTable, before: list[Rule], after: list[Rule]) -> list[str]:
    if same_rules(before, after):
        return [f"{table.name}: unchanged{'' if after else ', and has no rules'}."]
    old, new = _by_identity(table, before), _by_identity(table, after)
    added = [f"  + {_in_full(rule)}" for key, rule in new.items() if key not in old]
    removed = [f"  - {_in_full(rule)}" for key, rule in old.items() if key not in new]
    changed = [
        f"  ~ {_cells(rule, (*table.key, 'site_id'))}, from {rule['effective_from']}: "
        + _edits(old[key], rule)
        for key, rule in new.items()
        if key in old and old[key] != rule
    ]
    emptied = [] if after else ["  The table is now empty: no such rule applies on any day."]
    owed = ", ".join(map(days_in_words, affected_days(before, after)))
    return [
        f"{table.name}: {len(added)} added, {len(removed)} removed, {len(changed)} changed.",
        *removed,
        *added,
        *changed,
        *emptied,
        f"  Days owed: {owed or 'none'}.",
    ]


def _edges(rules: Iterable[Rule]) -> dict[object, set[date]]:
    """Per content, each day on which it comes into force or has just gone out of force."""
    periods = defaultdict(list)
    for rule in rules:
        content = frozenset(item for item in rule.items() if item[0] not in INERT)
        periods[content].append(days_in_force(rule))
    edges: dict[object, set[date]] = defaultdict(set)
    for content, ranges in periods.items():
        edges[content] = {day for r in merged(ranges) for day in (r.first, r.last + ONE_DAY)}
    return edges


def _by_identity(table: ConfigTable, rules: list[Rule]) -> dict[tuple[object, ...], Rule]:
    names = ("site_id", *table.key, "effective_from")
    return {tuple(rule[name] for name in names): rule for rule in rules}


def _in_full(rule: Rule) -> str:
    cells = _cells(rule, [name for name in rule if name not in (*INERT, "is_example")])
    return f"{cells}, {days_in_words(days_in_force(rule))}{' (example)' * bool(rule['is_example'])}"


def _cells(rule: Rule, names: Iterable[str]) -> str:
    return " ".join(f"{name}={as_text(rule[name])}" for name in names if rule[name] is not None)


def _edits(old: Rule, new: Rule) -> str:
    return ", ".join(
        f"{name} {as_text(old[name]) or '(empty)'} -> {as_text(value) or '(empty)'}"
        for name, value in new.items()
        if value != old[name]
    )
