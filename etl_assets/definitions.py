"""The Dagster code location: `dagster dev -w workspace.yaml`."""

from etl_assets.orchestration.build import build_definitions
from etl_assets.project import Project
from etl_assets.settings import load_settings

defs = build_definitions(Project.load(load_settings()))
