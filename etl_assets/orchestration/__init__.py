"""Everything that speaks to Dagster."""
