"""The Dagster code location: `dagster dev -w workspace.yaml`."""

from etl_assets import collector  # noqa: F401

# isort: split
import dagster as dg

from etl_assets.errors import UsageError
from etl_assets.orchestration.backup_job import only_backup
from etl_assets.orchestration.build import build_definitions
from etl_assets.project import Project
from etl_assets.settings import load_settings

settings = load_settings()
defs: dg.Definitions | dg.RepositoryDefinition
try:
    defs = build_definitions(Project.load(settings))
except UsageError as error:
    defs = only_backup(settings, error)
