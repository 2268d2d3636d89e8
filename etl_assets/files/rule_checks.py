"""What a configuration table's rows must satisfy, beyond each cell being readable.

Rules arrive by line number. One lacks the columns whose cells were unreadable, and takes part in
every check that can do without them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from etl_assets.days import ONE_DAY, DayRange, month_end
from etl_assets.files.rules import Rule, case_of, days_in_force, days_in_words
from etl_assets.tables.spec import ConfigTable

INFINITY = Decimal("Infinity")


class Fault(NamedTuple):
    message: str
    line: int
    column: str


def find_faults(table: ConfigTable, rules: Mapping[int, Rule]) -> Iterator[Fault]:
    for line, rule in rules.items():
        yield from _period_faults(table, line, rule)
        yield from _one_of_faults(table, line, rule)
        yield from _case_faults(table, line, rule)
    yield from _overlaps(table, rules)
    if table.ladder:
        yield from _ladder_faults(rules, *table.ladder)


def _period_faults(table: ConfigTable, line: int, rule: Rule) -> Iterator[Fault]:
    first, last = rule.get("effective_from"), rule.get("effective_to")
    if first and last and last < first:
        yield Fault(f"{last} is before effective_from, {first}.", line, "effective_to")
    if not table.is_pay_rule:
        return
    reason = "Pay rules span whole months."
    if first and first.day != 1:
        yield Fault(f"{first} is not the 1st of a month. {reason}", line, "effective_from")
    if last and last != month_end(last):
        yield Fault(f"{last} is not the last day of a month. {reason}", line, "effective_to")


def _one_of_faults(table: ConfigTable, line: int, rule: Rule) -> Iterator[Fault]:
    filled = [name for name in table.one_of if name not in rule or rule[name] is not None]
    if table.one_of and len(filled) != 1:
        yield Fault(f"fill in exactly one of {' and '.join(table.one_of)}.", line, table.one_of[0])


def _case_faults(table: ConfigTable, line: int, rule: Rule) -> Iterator[Fault]:
    case = case_of(table, rule)
    if not case or not table.case_column:
        return
    kind = rule[table.case_column]
    foreign = {name for other in table.cases.values() for name in (*other.fills, *other.may_fill)}
    foreign -= {*case.fills, *case.may_fill}
    for name, value in rule.items():
        if name in case.fills and value is None:
            yield Fault(f"must be filled in for {kind}.", line, name)
        elif name in foreign and value is not None:
            yield Fault(f"does not apply to {kind}. Leave it empty.", line, name)


def _is_placed(rule: Rule, *names: str) -> bool:
    needed = {"site_id", "effective_from", "effective_to", *names}
    return needed <= rule.keys() and bool(days_in_force(rule))


def _overlaps(table: ConfigTable, rules: Mapping[int, Rule]) -> Iterator[Fault]:
    groups = defaultdict(list)
    for line, rule in rules.items():
        case = case_of(table, rule)
        key = case.key if case and case.key else table.key
        if _is_placed(rule, *key):
            subject = tuple((name, rule[name]) for name in key if rule[name] is not None)
            groups[rule["site_id"], subject].append((days_in_force(rule), line))
    for (_, subject), periods in groups.items():
        (longest, longest_line), *later = sorted(periods)
        same = " and ".join(f"{name} {value}" for name, value in subject)
        for days, line in later:
            if shared := days & longest:
                message = (
                    f"overlaps line {longest_line}: both are for {same}, {days_in_words(shared)}."
                )
                yield Fault(message, line, "effective_from")
            if days.last > longest.last:
                longest, longest_line = days, line


def _ladder_faults(rules: Mapping[int, Rule], low: str, high: str) -> Iterator[Fault]:
    # A row that cannot be placed would show as a gap, which is not the mistake that was made.
    if not all(_is_placed(rule, low, high) for rule in rules.values()):
        return
    halls: dict[int | None, dict[int, DayRange]] = defaultdict(dict)
    for line, rule in rules.items():
        halls[rule["site_id"]][line] = days_in_force(rule)
    for site_id, periods in halls.items():
        edges = {edge for days in periods.values() for edge in (days.first, days.last + ONE_DAY)}
        for first, after in pairwise(sorted(edges)):
            steps = {line: rules[line] for line, days in periods.items() if first in days}
            whose = f"hall {site_id}'s ladder" if site_id else "the ladder"
            ladder = f"{whose} for {days_in_words(DayRange(first, after - ONE_DAY))}"
            for fault in _step_faults(steps, low, high):
                yield fault._replace(message=f"{ladder} {fault.message}")


def _step_faults(steps: Mapping[int, Rule], low: str, high: str) -> Iterator[Fault]:
    reached, top_line = Decimal(0), 0
    for line, step in sorted(steps.items(), key=lambda item: item[1][low]):
        start, end = step[low], INFINITY if step[high] is None else step[high]
        if start > reached:
            yield Fault(f"has a gap from {reached} to {start}.", line, low)
        elif start < reached:
            yield Fault(f"overlaps at {start}, which line {top_line} covers too.", line, low)
        if end <= start:
            yield Fault(f"has a tier that ends at {end} but begins at {start}.", line, high)
        if not top_line or end > reached:
            reached, top_line = end, line
    if steps and reached != INFINITY:
        yield Fault(f"ends at {reached}. Leave this empty for the top tier.", top_line, high)
