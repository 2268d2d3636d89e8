"""A payslip's lines, each with the rule behind it in words."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from etl_assets.files.rules import Rule
from etl_assets.payroll.parts import Payslip
from etl_assets.payroll.statements import Statement
from etl_assets.payroll.wording import Words, duration

# The lines that add up to the gross salary.
EARNINGS = (
    "base_pay",
    "bonus_pay",
    "guarantee_top_up",
    "sprint_bonus",
    "top_rank_bonus",
    "recharge_commission",
    "reward_amount",
    "fine_amount",
)
IMPORT_KINDS = {
    "recharge_commission": "commission",
    "reward_amount": "reward",
    "fine_amount": "fine",
}


class Line(NamedTuple):
    name: str
    rule: str
    # None when it is withheld.
    amount: Decimal | None

    @property
    def is_total(self) -> bool:
        return self.name in ("gross_salary", "total_pay", "net_pay")


def signed_amount(payslip: Payslip, name: str) -> Decimal | None:
    """A fine is negative, so that a column of lines adds up."""
    amount: Decimal | None = getattr(payslip, name)
    return -amount if amount and name == "fine_amount" else amount


def payslip_lines(statement: Statement, payslip: Payslip, words: Words) -> Iterator[Line]:
    rules = {} if payslip.withheld_reason else _rules_in_words(statement, payslip, words)
    for name, kind in IMPORT_KINDS.items():
        if count := sum(row.kind == kind for row in statement.imports):
            rules[name] = words("rule.imported", count=count)
    for name in (*EARNINGS, "gross_salary"):
        yield Line(name, rules.get(name, ""), signed_amount(payslip, name))
    for correction in statement.corrections:
        rule = words("rule.correction", month=correction.corrected_month)
        yield Line("correction_amount", rule, correction.amount)
    yield Line("total_pay", "", payslip.total_pay)
    if payslip.debt_change:
        yield Line("debt_change", words("rule.debt", slip=payslip), payslip.debt_change)
        yield Line("net_pay", "", payslip.net_pay)


def rule_in_words(table_name: str, rule: Rule, words: Words) -> str:
    values = rule | {
        "limit": words("rule.limit", **rule) if rule.get("max_hours") else "",
        "min_bonus_hours": rule.get("min_bonus_hours") or 0,
        "skill": rule.get("skill_name") or rule.get("skill_id"),
        "course": words.term(rule.get("course_type", "")),
        "meaning": words.term(rule.get("meaning", "")),
    }
    return words(f"rule.{rule.get('bonus_type', table_name)}", **values)


def _rules_in_words(statement: Statement, payslip: Payslip, words: Words) -> dict[str, str]:
    if not payslip.tier_name:
        return {}
    prices = {
        rule["assistant_level"]: rule for rule in statement.rules["cfg_assistant_level_price"]
    }

    def course(course_type: str) -> str:
        seconds: Counter[int | None] = Counter()
        for service in statement.counted:
            if service.course_type == course_type and service.assistant_level in prices:
                seconds[service.assistant_level] += service.income_seconds or 0
        return " + ".join(
            words(f"rule.{course_type}", time=duration(time), slip=payslip, **prices[level])
            for level, time in seconds.items()
        )

    def bonus(bonus_type: str) -> str:
        rules = statement.rules["cfg_bonus_rules"]
        found = [rule for rule in rules if rule["bonus_type"] == bonus_type]
        return words.listed(rule_in_words("", r, words) for r in found) or words("rule.none")

    return {
        "base_pay": course("BASE"),
        "bonus_pay": course("BONUS"),
        "guarantee_top_up": bonus("GUARANTEE"),
        "sprint_bonus": bonus("SPRINT"),
        "top_rank_bonus": bonus("TOP_RANK"),
    }
