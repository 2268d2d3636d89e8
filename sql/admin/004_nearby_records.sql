create table etl_admin.nearby_record (
    table_name text not null,
    record_key text not null,
    site_id bigint not null,
    seen_at timestamptz not null,
    source_file text not null,
    payload text not null,
    primary key (table_name, record_key)
);
comment on table etl_admin.nearby_record is
'Records that an archive found just outside its days, kept until an older one shows they moved.';

comment on table etl_admin.newest_sighting is
'When a file last showed a record without adding a version of it.';
