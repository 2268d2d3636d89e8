"""One file per table. Installed as `etl_assets.sql`."""
