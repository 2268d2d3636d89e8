"""Counts which fields a bounded number of stored payloads have, and fill. No value is read out."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from etl_assets.days import DayRange
from etl_assets.profiling.payloads import declared_names, payload_fields
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection, scalar

# A change is reported for this long, and as many days again before it show what was usual.
NEWS_DAYS = 30
RECORDS_A_DAY = 30
RECORDS_A_HALL = 300
# Replaced versions have no index, so they are sought among the newest only.
NEWEST_VERSIONS = 100_000
LIVE = "is_latest and not is_gone"
# Zero is a value. Years 1, 1900 and 1970 are how vendors write "no time".
EMPTY = r"""^(null|"\s*"|\[\s*\]|\{\s*\}|"(0001|1900|1970)-01-01.*)$"""

# Both select `site_id`, `part`, `day` and `version_id`. Hashes are a repeatable random order.
LIVE_RECORDS = """
    select site_id, 'live' as part, biz_date as day, version_id from (
        select site_id, biz_date, version_id,
            row_number() over (partition by site_id, biz_date order by content_hash) as place
        from {relation} where {live} and {in_window}
    ) as live where place <= {most}
"""
REWRITTEN_RECORDS = """
    select site_id, part, null, pair.version_id from (
        select *, row_number() over (partition by site_id order by md5(record_key)) as place
        from (
            select record_key, min(old.version_id) as before_id
            from (
                select *, lead(fetched_at) over (partition by record_key order by version_id)
                    as replaced_at
                from (
                    select record_key, version_id, fetched_at from {relation}
                    order by version_id desc limit {newest}
                ) as newest
            ) as old
            where replaced_at > now() - interval '{news_days} days' group by record_key
        ) as rewritten
        inner join (
            select record_key, site_id, version_id as after_id
            from {relation} where {live} and {in_window}
        ) as live using (record_key)
    ) as record, lateral (
        values ('before', before_id), ('after', after_id)
    ) as pair (part, version_id)
    where place <= {most}
"""


@dataclass
class Counts:
    """Of some records, how many have each field, and how many have something in it."""

    records: int = 0
    present: Counter[str] = field(default_factory=Counter)
    filled: Counter[str] = field(default_factory=Counter)


@dataclass
class Sample:
    """One hall's. Fields are known in lower case, and `names` has their spellings."""

    names: dict[str, str] = field(default_factory=dict)
    live: Counts = field(default_factory=Counts)
    # The same live records, on each day that has any.
    by_day: dict[date, Counts] = field(default_factory=lambda: defaultdict(Counts))
    # Records that the source has lately rewritten: as they were, and as they are.
    before: Counts = field(default_factory=Counts)
    after: Counts = field(default_factory=Counts)


def samples(connection: Connection, table: OdsTable, days: DayRange) -> dict[int | None, Sample]:
    terms = {"relation": table.relation, "live": LIVE}
    terms["in_window"] = _window(connection, table, days)
    live = LIVE_RECORDS.format(**terms, most=RECORDS_A_DAY if table.is_dated else RECORDS_A_HALL)
    rewritten = REWRITTEN_RECORDS.format(
        **terms, most=RECORDS_A_HALL, newest=NEWEST_VERSIONS, news_days=NEWS_DAYS
    )
    # The row with no name counts the records.
    rows = connection.execute(
        f"""
        with chosen as (({live}) union all ({rewritten}))
        select site_id, part, day, null, count(*), 0 from chosen group by 1, 2, 3
        union all
        select site_id, part, day, name, count(*), count(*) filter (
            -- Most values are numbers, which need no pattern.
            where ascii(value::text) between ascii('0') and ascii('9') or value::text !~ $1
        )
        from chosen, lateral (
            select payload from {table.relation} where version_id = chosen.version_id offset 0
        ) as version, {payload_fields(table, "payload")} as field
        group by 1, 2, 3, 4
        """,
        [EMPTY],
    )
    declared, volatile = declared_names(table), {name.lower() for name in table.volatile}
    found: dict[int | None, Sample] = defaultdict(Sample)
    for site_id, part, day, spelling, present, filled in rows:
        sample = found[site_id]
        for counts in (getattr(sample, part), *([sample.by_day[day]] if day else ())):
            if spelling is None:
                counts.records += present
            # A volatile field is stored only as it was when something else changed.
            elif spelling.lower() not in volatile:
                name = declared.get(spelling.lower()) or spelling
                sample.names[name.lower()] = name
                counts.present[name.lower()] += present
                counts.filled[name.lower()] += filled
    return found


def _window(connection: Connection, table: OdsTable, days: DayRange) -> str:
    """It ends at the newest record, so that quiet days neither raise a warning nor end one."""
    if not table.is_dated:
        return "true"
    newest = scalar(
        connection,
        f"select max(biz_date) from {table.relation} where {LIVE} and biz_date between $1 and $2",
        days.first - timedelta(days=NEWS_DAYS),
        days.last,
    )
    if newest is None:
        return "false"
    return f"biz_date between '{newest - timedelta(days=2 * NEWS_DAYS)}' and '{newest}'"
