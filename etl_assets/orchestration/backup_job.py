"""The job that backs the warehouse up, and its schedule."""

import dagster as dg

from etl_assets.project import Project


def backup_definitions(project: Project) -> dg.Definitions:
    return dg.Definitions()
