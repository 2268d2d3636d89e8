create table etl_admin.imports (
    import_id bigint primary key,
    table_name text not null,
    source_file text not null,
    content_hashes text[] not null,
    replaces boolean not null,
    imported_at timestamptz not null default now(),
    undone_at timestamptz
);
comment on table etl_admin.imports is
'One row per imported spreadsheet. Its rows are in the ODS table that table_name gives.';
comment on column etl_admin.imports.content_hashes is
'Per hall, SHA-256 of the parsed rows in sorted order.';
comment on column etl_admin.imports.replaces is
'Until it is undone, no earlier row counts in a hall and month for which it has rows.';
