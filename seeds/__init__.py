"""The shipped configuration. Installed as `etl_assets.seeds`."""
