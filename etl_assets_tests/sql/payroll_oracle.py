"""Payroll in plain Python, from the simulator's records and the example rules typed out again."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from math import floor

HOUR = 3600
NEW_RULES_FROM = date(2026, 3, 1)
BONUS_SKILL = "附加课"
BASE_PRICES = {10: 98, 20: 108, 30: 118, 40: 138}
BONUS_PRICE = 190
# From hours: deduction, the hall's percentage of bonus courses, days off.
OLD_LADDER = {0: (18, 40, 4)}
NEW_LADDER = {
    0: (28, 50, 3),
    120: (18, 40, 4),
    150: (13, 35, 5),
    180: (10, 33, 6),
    210: (8, 30, None),
}
# Level: hours needed, floor.
GUARANTEES = {10: (130, 12000), 20: (150, 16000), 30: (160, 18000), 40: (170, 23000)}
GUARANTEE_BONUS_HOURS = 10
SPRINTS = {0: 0, 190: 300, 220: 800}
RANK_BONUSES = {1: 1000, 2: 600, 3: 400}


def half_up(exact, places=2):
    units = floor(abs(Fraction(exact)) * 10**places + Fraction(1, 2))
    return Decimal(units if exact >= 0 else -units).scaleb(-places)


def day_of(service):
    return (datetime.fromisoformat(service["create_time"]) - timedelta(hours=8)).date()


def month_of(service):
    return day_of(service).replace(day=1)


def seconds(services):
    return sum(service["income_seconds"] for service in services)


def hours(services):
    return half_up(Fraction(seconds(services), HOUR), 4)


def charged(services):
    return sum(Decimal(str(service["ledger_amount"])) for service in services)


def live(services):
    return [service for service in services if service["is_trash"] == 0]


def by_course(services):
    base = [service for service in live(services) if service["skill_name"] != BONUS_SKILL]
    bonus = [service for service in live(services) if service["skill_name"] == BONUS_SKILL]
    return base, bonus


def grouped(records, rest_of_key):
    groups = defaultdict(list)
    for service in records:
        if not service["is_delete"]:
            key = (service["site_id"], service["site_assistant_id"], *rest_of_key(service))
            groups[key].append(service)
    return groups


def highest_reached(steps, worked):
    return steps[max(step for step in steps if step <= worked)]


def time_figures(services):
    base, bonus = by_course(services)
    return {
        "base_seconds": seconds(base),
        "bonus_seconds": seconds(bonus),
        "effective_seconds": seconds(base + bonus),
        "base_hours": hours(base),
        "bonus_hours": hours(bonus),
        "effective_hours": hours(base + bonus),
    }


def activity(services):
    trashed = [service for service in services if service["is_trash"] == 1]
    return time_figures(services) | {
        "service_count": len(live(services)),
        "service_amount": charged(live(services)),
        "trashed_count": len(trashed),
        "trashed_seconds": seconds(trashed),
    }


def daily_detail(records):
    groups = grouped(records, lambda service: (day_of(service), service["assistant_level"]))
    return {key: activity(services) for key, services in groups.items()}


def monthly_summary(records):
    groups = grouped(records, lambda service: (month_of(service), service["assistant_level"]))
    return {
        key: activity(services) | {"work_days": len(set(map(day_of, live(services))))}
        for key, services in groups.items()
    }


def customer_stats(records):
    of_members = [service for service in live(records) if service["tenant_member_id"] > 0]
    groups = grouped(of_members, lambda service: (service["tenant_member_id"], month_of(service)))
    return {
        key: {
            "service_count": len(services),
            "service_days": len(set(map(day_of, services))),
            "effective_seconds": seconds(services),
            "effective_hours": hours(services),
            "service_amount": charged(services),
            "first_service_date": min(map(day_of, services)),
            "last_service_date": max(map(day_of, services)),
        }
        for key, services in groups.items()
    }


def payslip(services, month, colleagues_seconds):
    base, bonus = by_course(services)
    total = seconds(base + bonus)
    worked, bonus_worked = Fraction(total, HOUR), Fraction(seconds(bonus), HOUR)
    is_new = month >= NEW_RULES_FROM
    deduction, percent, days_off = highest_reached(NEW_LADDER if is_new else OLD_LADDER, worked)
    base_pay = half_up(
        sum(
            Fraction(service["income_seconds"], HOUR)
            * (BASE_PRICES[service["assistant_level"]] - deduction)
            for service in base
        )
    )
    bonus_pay = half_up(bonus_worked * BONUS_PRICE * Fraction(100 - percent, 100))
    course_pay = base_pay + bonus_pay
    for service in base + bonus:
        needed, guarantee = GUARANTEES[service["assistant_level"]]
        if not is_new and worked >= needed and bonus_worked >= GUARANTEE_BONUS_HOURS:
            course_pay = max(course_pay, guarantee)
    rank = 1 + sum(other > total for other in colleagues_seconds) if total else None
    sprint_bonus = 0 if is_new else highest_reached(SPRINTS, worked)
    top_rank_bonus = RANK_BONUSES.get(rank, 0) if is_new else 0
    return time_figures(services) | {
        "hours_rank": rank,
        "base_pay": base_pay,
        "bonus_pay": bonus_pay,
        "guarantee_top_up": course_pay - base_pay - bonus_pay,
        "course_pay": course_pay,
        "sprint_bonus": sprint_bonus,
        "top_rank_bonus": top_rank_bonus,
        "gross_salary": course_pay + sprint_bonus + top_rank_bonus,
        "vacation_days": days_off,
        "withheld_reason": None,
    }


def payslips(records):
    groups = grouped(records, lambda service: (month_of(service),))
    totals = defaultdict(list)
    for (hall, _, month), services in groups.items():
        totals[hall, month].append(seconds(live(services)))
    return {
        (hall, assistant, month): payslip(services, month, totals[hall, month])
        for (hall, assistant, month), services in groups.items()
    }


def finance_analysis(records):
    slips, rows = payslips(records), {}
    for key, services in grouped(records, lambda service: (month_of(service),)).items():
        revenue, pay = charged(live(services)), slips[key]["gross_salary"]
        worked = Fraction(seconds(live(services)), HOUR)
        rows[key] = {
            "revenue": revenue,
            "gross_salary": pay,
            "margin": revenue - pay,
            "margin_ratio": half_up(1 - Fraction(pay) / Fraction(revenue), 4) if revenue else None,
            "revenue_per_hour": half_up(Fraction(revenue) / worked) if worked else None,
        }
    return rows


def monthly_profit(simulator, days):
    slips, rows = payslips(simulator.records("assistant_service_records")), {}
    for hall in simulator.site_ids:
        for month in {day.replace(day=1) for day in days}:
            of_month = [day for day in days if day.replace(day=1) == month]
            income = sum(simulator.daily_finance(hall, day)["net_income"] for day in of_month)
            pay = sum(
                slip["gross_salary"] for key, slip in slips.items() if key[::2] == (hall, month)
            )
            rows[hall, month] = {
                "net_income": income,
                "gross_salary": pay,
                "operating_profit": income - pay,
                "through_day": max(of_month),
                "days_loaded": len(of_month),
            }
    return rows
