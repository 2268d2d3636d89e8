create table etl_admin.run (
    run_id text primary key,
    job text not null,
    launched_by text not null,
    status text not null default 'running' check (
        status in ('running', 'succeeded', 'warnings', 'failed', 'killed', 'canceled', 'unknown')
    ),
    started_at timestamptz not null,
    ended_at timestamptz,
    first_day date,
    last_day date,
    site_ids bigint[] not null default '{}',
    accept_deletes boolean not null default false,
    missing_only boolean not null default false,
    loads text[] not null default '{}',
    checks text[] not null default '{}',
    parent_run_id text,
    resume text,
    -- Those that have joined the run and not left it. One that is killed never leaves.
    processes integer not null default 1
);
create index on etl_admin.run (started_at);
comment on table etl_admin.run is
'Each run, what it set out to do, and how it ended. It outlives Dagster''s own log.';

alter table etl_admin.table_run
add column action text not null default 'load' check (action in ('load', 'check', 'job')),
add column status text not null default 'succeeded' check (
    status in ('running', 'succeeded', 'warnings', 'failed', 'killed', 'canceled')
),
add column stage text check (stage in ('extract', 'transform', 'load')),
add column failed_days text,
add column is_overcome boolean not null default false,
add column warnings text[] not null default '{}',
add column requests integer,
add column cpu_seconds real,
add column peak_memory_mb integer,
alter column ended_at drop not null,
alter column fetched set default 0,
alter column added set default 0,
alter column changed set default 0,
alter column deleted set default 0,
alter column set_aside set default 0,
alter column held_back set default 0,
alter column days_written set default 0,
drop constraint table_run_pkey,
add primary key (run_id, table_name, action);
create index on etl_admin.table_run (table_name, started_at);
create index on etl_admin.table_run (started_at)
where status in ('failed', 'killed') and not is_overcome;
comment on table etl_admin.table_run is
'Each step of each run: a table loaded or checked, or the only step of another job.';

-- Failures from before this format are history, and raise no alert.
update etl_admin.table_run set status = 'failed', is_overcome = true
where error is not null;

insert into etl_admin.run (run_id, job, launched_by, status, started_at, ended_at, loads)
select
    run_id,
    'load',
    'unknown',
    case when count(error) > 0 then 'failed' else 'succeeded' end,
    min(started_at),
    max(ended_at),
    array_agg(table_name order by started_at)
from etl_admin.table_run
group by run_id;
