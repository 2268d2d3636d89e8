"""Turns a SELECT over ODS versions into the periods of a type 2 dimension."""

from etl_assets.tables.spec import SCD2_COLUMNS, SqlTable
from etl_assets.warehouse.connection import quoted

BEGINNING = "timestamptz '1970-01-01 00:00:00+00'"
OPEN = "timestamptz '9999-12-31 00:00:00+00'"


def periods(table: SqlTable, versions: str) -> str:
    key = quoted(table.key)
    columns = quoted(column.name for column in table.columns if column not in SCD2_COLUMNS)
    return f"""
        with scd2_observed as (
            -- Of versions seen at one instant, only the last was ever current.
            select distinct on ({key}, fetched_at)
                {columns}, fetched_at, coalesce(is_gone, false) as is_gone
            from ({versions}) as version
            order by {key}, fetched_at, version_id desc
        ), scd2_timeline as (
            select * from scd2_observed
            union all
            -- A record that was already deleted when first seen existed until then.
            select {columns}, {BEGINNING}, false
            from (
                select distinct on ({key}) * from scd2_observed order by {key}, fetched_at
            ) as first_seen
        ), scd2_compared as (
            select *, state is distinct from lag(state) over history as is_change
            from (
                select *, case when not is_gone then row({columns})::text end as state
                from scd2_timeline
            ) as version
            window history as (partition by {key} order by fetched_at)
        ), scd2_period as (
            select *, lead(fetched_at) over (partition by {key} order by fetched_at) as ended_at
            from scd2_compared where is_change
        )
        select
            {columns},
            fetched_at as scd2_start_time,
            coalesce(ended_at, {OPEN}) as scd2_end_time,
            (ended_at is null)::integer as scd2_is_current,
            (row_number() over (partition by {key} order by fetched_at))::integer as scd2_version
        from scd2_period where not is_gone
    """
