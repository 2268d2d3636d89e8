"""The parts of a hall's payroll. Each has a table for closed months, and a query for open ones."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from etl_assets.files.rules import Rule


@dataclass(frozen=True)
class Payslip:
    """The amounts that are calculated are None when it is withheld."""

    assistant_id: int
    nickname: str | None
    job_num: str | None
    base_seconds: int
    bonus_seconds: int
    effective_seconds: int
    hours_rank: int | None
    tier_name: str | None
    base_deduction: Decimal | None
    bonus_deduction_ratio: Decimal | None
    base_pay: Decimal | None
    bonus_pay: Decimal | None
    guarantee_top_up: Decimal | None
    sprint_bonus: Decimal | None
    top_rank_bonus: Decimal | None
    recharge_commission: Decimal
    reward_amount: Decimal
    fine_amount: Decimal
    gross_salary: Decimal | None
    correction_amount: Decimal
    total_pay: Decimal | None
    debt_before: Decimal
    net_pay: Decimal | None
    vacation_days: int | None
    vacation_unlimited: bool | None
    withheld_reason: str | None = None

    @property
    def debt_change(self) -> Decimal | None:
        """Positive when the total is negative, and negative when pay goes to an earlier debt."""
        if self.net_pay is None or self.total_pay is None:
            return None
        return self.net_pay - self.total_pay

    @property
    def debt_after(self) -> Decimal:
        return self.debt_before + (self.debt_change or 0)


@dataclass(frozen=True)
class Service:
    assistant_id: int
    service_id: str
    biz_date: date | None
    create_time: datetime | None
    order_settle_id: int | None
    assistant_level: int | None
    skill_id: int | None
    skill_name: str | None
    course_type: str | None
    income_seconds: int | None
    # Why it does not count. None if it does.
    left_out: str | None


@dataclass(frozen=True)
class ImportedRow:
    assistant_id: int
    import_id: int
    line: int
    source_file: str | None
    biz_date: date
    kind: Literal["commission", "reward", "fine"]
    amount: Decimal
    note: str | None


@dataclass(frozen=True)
class RuleRow:
    table_name: str
    rule: Rule


@dataclass(frozen=True)
class CarriedCorrection:
    assistant_id: int
    corrected_month: date
    amount: Decimal


@dataclass(frozen=True)
class Source:
    closed_table: str
    order: str
    # The rows that closing would store now, for the hall $1 and the month $2.
    open_query: str


IN_MONTH = "{0} >= $2 and {0} < $2 + interval '1 month'"
# Those who have left the API are still owed their last month.
ASSISTANT_NAMES = """
    select distinct on (assistant_id) assistant_id, nickname, job_num
    from billiards_dwd.dim_assistant order by assistant_id, scd2_version desc
"""
# Undone rows too. A file's name is masked only for a mobile number, since dates are common there.
EVERY_IMPORTED_ROW = f"""
    select
        assistant_id, import_id, line, biz_date, kind, amount, undone_at,
        case
            when source_file ~ '1[3-9][0-9]([ -]?[0-9]){{8}}' then etl_admin.mask(source_file)
            else source_file
        end as source_file,
        etl_admin.mask(note) as note
    from (
        select
            site_id, assistant_id, import_id, line, biz_date, undone_at, source_file, note,
            type as kind, amount
        from billiards_ods.import_assistant_adjustments
        union all
        select
            site_id, assistant_id, import_id, line, biz_date, undone_at, source_file, note,
            'commission', commission
        from billiards_ods.import_recharge_commissions
    ) as imported
    where site_id = $1 and {IN_MONTH.format("biz_date")}
"""
# Each table of rules, with the values that pick out the rows on which pay depends.
RULE_TABLES: dict[str, dict[str, str]] = {
    "cfg_performance_tier": {},
    "cfg_assistant_level_price": {},
    "cfg_bonus_rules": {},
    "cfg_skill_type": {},
    "cfg_source_code": {"code_set": "is_trash"},
}

_PAYSLIPS = f"""
    select * from billiards_dws.dws_assistant_salary_calc
    left join ({ASSISTANT_NAMES}) as named using (assistant_id)
    where site_id = $1 and salary_month = $2
"""
# Every service that an assistant might expect on the payslip: those that were ever theirs in the
# month, and those from the small hours of the 1st, which belong to the month before.
_SERVICES = f"""
    select
        expected.assistant_id,
        record_key as service_id,
        coalesce(built.biz_date, latest.biz_date) as biz_date,
        coalesce(built.create_time, latest.create_time) as create_time,
        nullif(latest.order_settle_id, 0) as order_settle_id,
        coalesce(built.assistant_level, latest.assistant_level) as assistant_level,
        coalesce(built.skill_id, nullif(latest.skill_id, 0)) as skill_id,
        coalesce(built.skill_name, latest.skill_name) as skill_name,
        built.course_type,
        coalesce(built.income_seconds, latest.income_seconds) as income_seconds,
        case
            when built.state = 'LIVE' then null
            when built.state is not null then lower(built.state)
            when latest.is_gone or latest.is_delete then 'deleted'
            when latest.problem is not null then 'set_aside'
            when (latest.site_id, latest.site_assistant_id) <> ($1, expected.assistant_id)
                then 'reassigned'
            when {IN_MONTH.format("latest.biz_date")} then 'not_built'
            else 'other_month'
        end as left_out
    from (
        select site_assistant_id as assistant_id, record_key
        from billiards_ods.assistant_service_records
        where site_id = $1
            and ({IN_MONTH.format("biz_date")} or {IN_MONTH.format("create_time")})
        union
        select assistant_id, record_key from billiards_dws.dws_assistant_set_aside_service
        where site_id = $1 and salary_month = $2
    ) as expected
    inner join billiards_ods.assistant_service_records as latest using (record_key)
    left join billiards_dwd.dwd_assistant_service_log as built
        on (built.assistant_service_id, built.site_id, built.assistant_id)
            = (latest.id, $1, expected.assistant_id)
        and {IN_MONTH.format("built.biz_date")}
    where latest.is_latest and expected.assistant_id is not null
"""
_RULES = " union ".join(
    f"""
    select '{name}' as table_name, to_jsonb(rule) - 'note' as rule
    from generate_series($2, $2 + interval '1 month - 1 day', '1 day') as day
    cross join billiards_dws.{name}_on($1, day::date) as rule
    where {" and ".join(f"{column} = '{value}'" for column, value in only.items()) or "true"}
    """
    for name, only in RULE_TABLES.items()
)
_CORRECTIONS = """
    select assistant_id, salary_month as corrected_month, unpaid_amount as amount
    from billiards_dws.dws_assistant_salary_correction
    where site_id = $1 and unpaid_amount <> 0 and $2 = (
        select max(salary_month) + interval '1 month' from billiards_dws.closed_payroll
        where site_id = $1 and salary_month <> $2
    )
"""

SOURCES: dict[type, Source] = {
    Payslip: Source("closed_payslip", "hours_rank, assistant_id", _PAYSLIPS),
    Service: Source("closed_service", "create_time, service_id", _SERVICES),
    ImportedRow: Source(
        "closed_import", "import_id, line", f"{EVERY_IMPORTED_ROW} and undone_at is null"
    ),
    RuleRow: Source(
        "closed_rule",
        "table_name, rule -> 'min_hours', rule -> 'assistant_level', rule -> 'rank', rule",
        _RULES,
    ),
    CarriedCorrection: Source("closed_correction", "corrected_month", _CORRECTIONS),
}
