create schema if not exists billiards_ods;
create schema if not exists billiards_dwd;
create schema if not exists billiards_dws;

create table etl_admin.table_definition (
    table_name text primary key,
    fingerprint text not null,
    layout text not null,
    day_start_hour integer not null,
    applied_at timestamptz not null default now()
);
comment on table etl_admin.table_definition is
'The version of each table''s file that the database was last brought in line with.';

create table etl_admin.table_input (
    input_name text not null,
    table_name text not null references etl_admin.table_definition on delete cascade,
    reach text not null check (reach in ('days', 'month', 'later', 'all')),
    following_days integer not null,
    primary key (input_name, table_name)
);
comment on table etl_admin.table_input is
'Who reads whom. A writer notes owed days from here, so it need not know its readers'' files.';

-- No unique day and no watermark: either would lose a change made while a build is running.
create table etl_admin.owed_days (
    entry_id bigint generated always as identity primary key,
    table_name text not null,
    first_day date not null,
    last_day date not null,
    cause text not null,
    noted_at timestamptz not null default now()
);
create index on etl_admin.owed_days (table_name);
comment on table etl_admin.owed_days is 'Days that a table must build again, and why.';

create table etl_admin.newest_read (
    table_name text not null,
    site_id bigint not null,
    day date,
    started_at timestamptz not null,
    unique nulls not distinct (table_name, day, site_id)
);
comment on table etl_admin.newest_read is
'When the newest applied read of each table, hall and day began. A snapshot has no day.';

create table etl_admin.newest_sighting (
    table_name text not null,
    record_key text not null,
    seen_at timestamptz not null,
    primary key (table_name, record_key)
);
comment on table etl_admin.newest_sighting is
'When a loose file last showed a record unchanged. Such a file speaks for no whole day.';

create table etl_admin.ticket_request (
    table_name text not null,
    bill_key text not null,
    bill_version_id bigint not null,
    primary key (table_name, bill_key)
);
comment on table etl_admin.ticket_request is
'The version of each bill for which a ticket was last received.';

create table etl_admin.check_result (
    table_name text not null,
    site_id bigint,
    day date not null,
    check_name text not null,
    status text not null check (status in ('passed', 'warning', 'unverified', 'failed')),
    reason text,
    missing integer not null default 0,
    changed integer not null default 0,
    extra integer not null default 0,
    sample_keys text[] not null default '{}',
    checked_at timestamptz not null,
    recorded_at timestamptz not null default clock_timestamp(),
    unique nulls not distinct (table_name, day, site_id, check_name)
);
create index on etl_admin.check_result (table_name) where status <> 'passed';
comment on table etl_admin.check_result is
'The newest result of each check, per table, hall and day. Tenant-wide tables have no hall.';

create view etl_admin.verdict as
select
    table_name,
    site_id,
    day,
    case
        when bool_or(status = 'failed') then 'failed'
        when bool_or(status = 'unverified') then 'unverified'
        else 'passed'
    end as status,
    string_agg(reason, '; ' order by check_name) as reason,
    max(checked_at) as checked_at
from etl_admin.check_result
group by table_name, site_id, day;
comment on view etl_admin.verdict is
'Passed, failed or unverified, per table, hall and day: the worst of its check results.';

create table etl_admin.repair (
    table_name text not null,
    site_id bigint,
    day date not null,
    keys text[] not null,
    fruitless integer not null,
    interrupted integer not null,
    launched_at timestamptz,
    unique nulls not distinct (table_name, day, site_id)
);
comment on table etl_admin.repair is
'For each failed day: the keys seen to differ, and the repairs that did not cure it or did not end.';

create table etl_admin.shown_failure (
    table_name text not null,
    day date not null,
    primary key (table_name, day)
);
comment on table etl_admin.shown_failure is
'The days that the UI was told had failed, so that it is told when they recover.';

create table etl_admin.table_run (
    run_id text not null,
    table_name text not null,
    started_at timestamptz not null,
    ended_at timestamptz not null,
    fetched bigint not null,
    added bigint not null,
    changed bigint not null,
    deleted bigint not null,
    set_aside bigint not null,
    held_back bigint not null,
    days_written integer not null,
    error text,
    primary key (run_id, table_name)
);
comment on table etl_admin.table_run is 'What each run did to each table.';

create table billiards_ods.loaded_days (
    site_id bigint not null,
    biz_date date not null,
    primary key (biz_date, site_id)
);
comment on table billiards_ods.loaded_days is 'The days for which each hall''s bills were read.';

create table billiards_ods.site_profiles (
    version_id bigint generated always as identity,
    site_id bigint not null,
    content_hash text not null,
    profile jsonb not null,
    fetched_at timestamptz not null,
    primary key (site_id, content_hash)
);
comment on table billiards_ods.site_profiles is
'Each distinct siteProfile once, with its keys in lower case, and when it last became the newest.';

-- Seven digits or more, however grouped, may be a phone, id or card number. People also write
-- them into nicknames and remarks, so this works on any text and leaves the rest of it readable.
create function etl_admin.mask(clear text) returns text
language sql immutable parallel safe
return regexp_replace(
    regexp_replace(
        clear,
        '((?:[0-9０-９][ 　._/()（）－—–·-]{0,3}){3})(?:[0-9０-９][ 　._/()（）－—–·-]{0,3}){4,}'
        || '((?:[0-9０-９][ 　._/－—–·-]{0,3}){3}[0-9０-９Xx])',
        '\1****\2',
        'g'
    ),
    '(?:[0-9０-９][ 　._/()（）－—–·-]{0,3}){5,}([0-9０-９][ 　._/－—–·-]{0,3}[0-9０-９])',
    '****\1',
    'g'
);

create function etl_admin.business_day(moment timestamptz, start_hour integer) returns date
language sql immutable parallel safe
return ((moment at time zone 'Asia/Shanghai') - make_interval(hours => start_hour))::date;
