"""`etl payroll explain`, for the terminal and as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime, timedelta
from decimal import Decimal

from rich.cells import cell_len

from etl_assets.cli.terminal import out
from etl_assets.payroll.changes import Change
from etl_assets.payroll.explanation import Explanation, SinceClosing
from etl_assets.payroll.lines import EARNINGS, payslip_lines, signed_amount
from etl_assets.payroll.parts import Payslip
from etl_assets.payroll.sections import Value, assistant_name, facts, sections, warning
from etl_assets.payroll.wording import Words, duration


def as_document(explanation: Explanation, words: Words) -> dict[str, object]:
    standing, statement = explanation.standing, explanation.statement
    lines = payslip_lines(statement, statement.payslip, words) if statement.payslip else ()
    return {
        "site_id": standing.site_id,
        "shop_name": standing.shop_name,
        "month": f"{standing.month:%Y-%m}",
        "state": standing.state,
        "closed_at": standing.closed_at,
        "reasons": [{"kind": r.kind, "text": r.text(words.language)} for r in standing.reasons],
        "assistant_id": statement.assistant_id,
        "payslip": statement.payslip,
        "lines": [line._asdict() for line in lines],
        "rules": statement.rules,
        "imports": statement.imports,
        "corrections": statement.corrections,
        "counted": statement.counted,
        "left_out": [service for service in statement.services if service.left_out],
        "since_closing": explanation.since_closing,
    }


def print_explanation(explanation: Explanation, words: Words) -> None:
    standing, statement = explanation.standing, explanation.statement
    payslip, hall = statement.payslip, standing.hall_name(words.language)
    name = assistant_name(payslip) if payslip else statement.assistant_id
    out.print(words("payslip_title", name=name, month=standing.month, hall=hall), style="bold")
    out.print(standing.text(words.language), style="red" if standing.reasons else None)
    if payslip and (text := warning(payslip, words)):
        out.print(text, style="red")
    for fact in facts(payslip, words) if payslip else [words("no_payslip")]:
        out.print(fact)
    for section in sections(statement, words):
        rows = [tuple(map(words.term, section.headings)), *(row.cells for row in section.rows)]
        if "rule" in section.headings:
            # The long text goes last, where it can wrap without moving the amounts.
            rows = [(item, last, rule) for item, rule, last in rows]
        _print_table(words(f"section.{section.name}"), rows)
    if explanation.since_closing:
        _print_since_closing(explanation, explanation.since_closing, words)
    out.print()


def _print_since_closing(explanation: Explanation, since: SinceClosing, words: Words) -> None:
    own_id, paid = explanation.statement.assistant_id, explanation.statement.payslip
    changes = [_change_row(change, own_id, words) for change in since.changes]
    differences = list(_differences(paid, since.payslip_now, words))
    if changes or not differences:
        _print_table(words("section.changes"), changes or [(words("since.nothing"),)])
    if differences:
        headings = tuple(map(words.term, ("item", "as_paid", "now")))
        _print_table(words("section.compared"), [headings, *differences])
    correction = since.correction
    if correction and correction.held_reason:
        out.print(words("since.held", reason=words.withheld_reason(correction.held_reason)))
    elif correction:
        out.print(words("since.difference", **asdict(correction)))
    if correction and correction.last_carried_month:
        out.print(words("since.last_carried", **asdict(correction)))


def _change_row(change: Change, own_id: int, words: Words) -> tuple[Value, ...]:
    key = {name: _shown(name, value, words) for name, value in change.key.items()}
    if change.subject == "rule":
        subject = " ".join(
            text if name in ("table_name", "days") else f"{words.term(name)} {text}"
            for name, text in key.items()
        )
    else:
        is_own = change.key.get("assistant_id", own_id) == own_id
        subject = words(f"since.{change.subject if is_own else 'colleague'}", **key)
    sides = [side for side in (change.old, change.new) if side]
    values = words.listed(
        f"{words.term(name)} " + " → ".join(_shown(name, side[name], words) for side in sides)
        for name in sides[0]
        if any(side[name] is not None for side in sides)
    )
    if len(sides) == 1:
        values = words("since.added" if change.new else "since.removed", values=values)
    at = _shown("", change.observed_at, words) if change.observed_at else words("since.unrecorded")
    return (at, f"{subject}{words('colon')}{values}")


def _differences(
    paid: Payslip | None, now: Payslip | None, words: Words
) -> Iterator[tuple[Value, ...]]:
    def value(payslip: Payslip | None, name: str) -> Value:
        if name in ("effective_seconds", "tier_name", "hours_rank"):
            return _shown(name, getattr(payslip, name) if payslip else None, words)
        amount = signed_amount(payslip, name) if payslip else Decimal(0)
        return words("withheld") if amount is None else amount

    for name in ("effective_seconds", "tier_name", "hours_rank", *EARNINGS, "gross_salary"):
        if value(paid, name) != value(now, name):
            yield (words.term(name), value(paid, name), value(now, name))


def _shown(name: str, value: object, words: Words) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, int) and name.endswith("_seconds"):
        return duration(value)
    if name in ("table_name", "kind", "bonus_type", "course_type", "meaning"):
        return words.term(str(value))
    return "-" if value is None else str(value)


def _print_table(title: str, rows: Iterable[tuple[Value, ...]]) -> None:
    """Nothing is cut or boxed, so it can be pasted into a message."""
    columns = []
    for values in zip(*rows, strict=True):
        texts = [_text(value) for value in values]
        gaps = [" " * (max(map(cell_len, texts)) - cell_len(text)) for text in texts]
        is_numeric = any(isinstance(value, Decimal | timedelta) for value in values)
        columns.append([g + t if is_numeric else t + g for t, g in zip(texts, gaps, strict=True)])
    out.print(f"\n{title}", style="bold")
    for cells in zip(*columns, strict=True):
        out.print(f"  {'  '.join(cells)}".rstrip())


def _text(value: Value) -> str:
    if isinstance(value, timedelta):
        return duration(value // timedelta(seconds=1))
    return f"{value:,.2f}" if isinstance(value, Decimal) else "" if value is None else str(value)
