"""A payslip as titled tables, which the workbook and `etl payroll explain` both lay out."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from etl_assets.payroll.lines import payslip_lines, rule_in_words
from etl_assets.payroll.parts import Payslip, Service
from etl_assets.payroll.statements import Statement
from etl_assets.payroll.wording import Words, duration

# Money is a Decimal. Ids are text, because a spreadsheet keeps only 15 digits of a number.
Value = str | int | Decimal | timedelta | None


class Row(NamedTuple):
    cells: tuple[Value, ...]
    is_total: bool = False


class Section(NamedTuple):
    # These are keys of the wording.
    name: str
    headings: tuple[str, ...]
    rows: list[Row]


def assistant_name(payslip: Payslip) -> str:
    return payslip.nickname or payslip.job_num or str(payslip.assistant_id)


def warning(payslip: Payslip, words: Words) -> str | None:
    name = assistant_name(payslip)
    if payslip.withheld_reason:
        reason = words.withheld_reason(payslip.withheld_reason)
        return words("withheld_because", name=name, reason=reason)
    return words("in_debt", name=name, debt=payslip.debt_after) if payslip.debt_after else None


def facts(payslip: Payslip, words: Words) -> Iterator[str]:
    """Who it is for, and the time, tier and rank that the lines rest on."""
    yield words("facts.who", job_num=payslip.job_num or "-", assistant_id=payslip.assistant_id)
    if payslip.effective_seconds:
        yield words(
            "facts.time",
            effective=duration(payslip.effective_seconds),
            base=duration(payslip.base_seconds),
            bonus=duration(payslip.bonus_seconds),
            tier=payslip.tier_name or "-",
            rank=payslip.hours_rank or "-",
        )
    if payslip.vacation_unlimited:
        yield words("facts.vacation_unlimited")
    elif payslip.vacation_days is not None:
        yield words("facts.vacation", days=payslip.vacation_days)


def sections(statement: Statement, words: Words) -> list[Section]:
    """Those that have any rows."""
    about_service = (
        "create_time",
        "service_id",
        "order_settle_id",
        "assistant_level",
        "skill_name",
    )
    about_import = ("biz_date", "source_file", "line", "kind", "note", "amount")
    left_out = [_service(service, words) for service in statement.services if service.left_out]
    found = [
        Section("lines", ("item", "rule", "amount"), list(_lines(statement, words))),
        Section("rules", ("item", "rule", "in_force"), list(_rules(statement, words))),
        Section("imports", about_import, list(_imports(statement, words))),
        Section("counted", (*about_service, "course_type", "time"), _counted(statement, words)),
        Section("left_out", (*about_service, "why", "time"), left_out),
    ]
    return [section for section in found if section.rows]


def _lines(statement: Statement, words: Words) -> Iterator[Row]:
    for line in payslip_lines(statement, statement.payslip, words) if statement.payslip else ():
        amount = words("withheld") if line.amount is None else line.amount
        yield Row((words.term(line.name), line.rule, amount), line.is_total)


def _rules(statement: Statement, words: Words) -> Iterator[Row]:
    for table_name, rules in statement.rules.items():
        for rule in rules:
            remarks = [
                rule_in_words(table_name, rule, words),
                *([words("rule.own")] if rule["site_id"] else []),
                *([words("rule.example")] if rule["is_example"] else []),
            ]
            in_force = words("rule.until" if rule["effective_to"] else "rule.onwards", **rule)
            yield Row((words.term(table_name), words.listed(remarks), in_force))


def _imports(statement: Statement, words: Words) -> Iterator[Row]:
    for row in statement.imports:
        file = words("import_file", source_file=row.source_file or "", import_id=row.import_id)
        amount = -row.amount if row.amount and row.kind == "fine" else row.amount
        yield Row((str(row.biz_date), file, row.line, words.term(row.kind), row.note, amount))


def _counted(statement: Statement, words: Words) -> list[Row]:
    rows = [_service(service, words) for service in statement.counted]
    time = timedelta(seconds=sum(service.income_seconds or 0 for service in statement.counted))
    return rows and [*rows, Row((words("total"), *[None] * 5, time), is_total=True)]


def _service(service: Service, words: Words) -> Row:
    return Row(
        (
            f"{service.create_time:%Y-%m-%d %H:%M:%S}" if service.create_time else None,
            service.service_id,
            str(service.order_settle_id or ""),
            service.assistant_level,
            service.skill_name,
            words.term(service.left_out or service.course_type or ""),
            None if service.income_seconds is None else timedelta(seconds=service.income_seconds),
        )
    )
