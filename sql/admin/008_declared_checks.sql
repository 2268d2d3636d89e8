create table etl_admin.held_days (
    table_name text not null,
    site_id bigint,
    first_day date not null,
    last_day date not null,
    is_frozen boolean not null,
    origin text not null
);
create index on etl_admin.held_days (table_name);
comment on table etl_admin.held_days is
'Days that a blocking check of origin affects: frozen as they were, or else built but unverified.';

create table etl_admin.row_flow (
    table_name text not null,
    line integer not null,
    source text not null,
    rows_in bigint not null,
    lost_in_joins bigint not null,
    gained_in_joins bigint not null,
    filtered_out bigint not null,
    built_at timestamptz not null
);
comment on table etl_admin.row_flow is
'What the joins and filters of each table did to its input rows, on the days of its newest build.';
