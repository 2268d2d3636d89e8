create table etl_admin.config_history (
    version integer not null,
    table_name text not null,
    rules jsonb not null,
    origin text not null,
    seeded_at timestamptz not null default now(),
    primary key (table_name, version)
);
comment on table etl_admin.config_history is
'All the rows of each configuration table, as each seeding that changed it left them.';
