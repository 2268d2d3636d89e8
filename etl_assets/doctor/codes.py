"""Reports the codes that have no meaning yet, with the evidence from which to give them one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from etl_assets.doctor.lookups import Code, Lookup, Rules, Use
from etl_assets.doctor.report import CodeUse, Finding
from etl_assets.doctor.sample import Sample

# Far more values than this are a sign of the wrong field, and listing them would help nobody.
MOST_SHOWN = 20


def sampled_uses(lookup: Lookup, sample: Sample, today: date) -> list[Use]:
    names = [column.name for column in sample.table.columns]
    uses = []
    for record, values in zip(sample.records, sample.parser.rows(sample.records), strict=True):
        row: dict[str, Any] = dict(zip(names, values, strict=True))
        if row.get("is_delete") is not True:
            day = record.day or (record.asked_days.last if record.asked_days else today)
            codes = tuple(row[field.name] for field in lookup.fields)
            sums = tuple(Decimal(row[field.name] or 0) for field in lookup.amounts)
            uses.append(Use(record.site_id or record.asked_site_id, day, codes, 1, sums))
    return uses


def combined(stored: Sequence[Use], sampled: Iterable[Use]) -> list[Use]:
    """ODS has the rare codes and the sample has the newest. What both have is counted once."""
    known = {(use.site_id, use.day, use.codes) for use in stored}
    return [*stored, *(use for use in sampled if (use.site_id, use.day, use.codes) not in known)]


def code_uses(lookup: Lookup, uses: Iterable[Use], rules: Rules) -> list[CodeUse]:
    """The unmapped first, then the commonest."""
    groups: dict[tuple[int, Code, str | None], list[Use]] = defaultdict(list)
    for use in uses:
        at, rule = lookup.shown_at(use.codes), lookup.rule_for(use, rules)
        if use.codes[at] is not None:
            groups[at, use.codes[at], _meaning(lookup, rule) if rule else None].append(use)
    found = []
    for (at, code, meaning), group in groups.items():
        count = sum(use.records for use in group)
        totals = map(sum, zip(*(use.sums for use in group), strict=True))
        amounts = zip(lookup.amounts, totals, strict=True)
        averages = {field.source: f"{total / count:.2f}" for field, total in amounts if total}
        found.append(CodeUse(lookup.fields[at].source, code, meaning, count, averages))
    return sorted(found, key=lambda it: (it.meaning is not None, -it.count))[:MOST_SHOWN]


def unmapped_codes(
    lookup: Lookup, uses: Sequence[Use], rules: Rules, related: Iterable[Use]
) -> Finding | None:
    """`related` are the uses of the same mapping in every table."""
    unmapped = lookup.unmapped(uses, rules)
    if not unmapped:
        return None
    field = " or ".join(field.source for field in lookup.fields)
    shown = list(unmapped)[:MOST_SHOWN]
    values = dict.fromkeys(codes[lookup.shown_at(codes)] for codes in shown)
    listed = ", ".join("(empty)" if value is None else str(value) for value in values)
    count = sum(use.records for group in unmapped.values() for use in group)
    message = (
        f"{lookup.config.name} has no meaning for {field} {listed}"
        f"{' and more' if len(unmapped) > len(shown) else ''}, in {count} of "
        f"{sum(use.records for use in uses)} records seen."
    )
    evidence = [_in_words(it) for it in code_uses(lookup, uses, rules)]
    for codes in shown:
        if lookup.naming(codes, rules):
            days = [use.day for use in unmapped[codes]]
            evidence.append(
                f"{codes[lookup.shown_at(codes)]} has a row, but not for every hall and day from "
                f"{min(days)} to {max(days)}. Widen it, or add one."
            )
    seen = {code for use in related for code in use.codes}
    unseen = [
        f"{rule[column]} ({_meaning(lookup, rule)})"
        for rule in lookup.rules(rules)
        for column in lookup.columns
        if rule[column] is not None and rule[column] not in seen
    ]
    if unseen:
        evidence.append(f"Configured but never seen: {', '.join(dict.fromkeys(unseen))}")
    return Finding(
        "problem",
        "unmapped_code",
        message,
        table=lookup.table.name,
        field=field,
        evidence=tuple(evidence),
        fix=lookup.fix(shown, rules),
    )


def _meaning(lookup: Lookup, rule: Mapping[str, object]) -> str:
    return str(rule[lookup.meaning_columns[0]])


def _in_words(use: CodeUse) -> str:
    amounts = ", ".join(f"{name} {amount}" for name, amount in use.average_amounts.items())
    average = f"; on average {amounts}" if amounts else ""
    return f"{use.value} ({use.meaning or 'unmapped'}): {use.count} seen{average}"
