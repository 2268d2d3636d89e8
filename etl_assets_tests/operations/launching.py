"""Real Dagster runs in the test's own process, which spares each the start of an interpreter."""

import os
from contextlib import contextmanager
from unittest import mock

from etl_assets.operations.run_report import report_on
from etl_assets.operations.runs import find_run
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.launch import Launcher
from etl_assets.project import Project


def project_of(rig):
    return Project(rig.settings, rig.catalog)


@contextmanager
def launching(rig):
    """Yields a launcher and its instance."""
    with mock.patch.dict(os.environ), open_instance(rig.settings) as instance:
        yield Launcher(project_of(rig), rig.connection, instance, lambda *_: None), instance


def report(rig, run_id):
    return report_on(rig.connection, project_of(rig), find_run(rig.connection, run_id))
