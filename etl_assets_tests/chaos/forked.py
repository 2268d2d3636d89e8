"""What each `etl` command is forked from: a process that has done the slow start-up already."""

import gc
import os
import sys

from etl_assets import project
from etl_assets.cli import app, run_display  # noqa: F401
from etl_assets.orchestration import activity
from etl_assets_tests.rig import CATALOG


def etl(arguments, environment, output, is_later):
    gc.freeze()
    project.load_catalog = lambda _folder: CATALOG
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(environment["ETL_HOME"])
    with output.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    if is_later:
        # A run is taken for dead only after half a minute, which is too long to wait 200 times.
        activity.SECONDS_TO_CONNECT = activity.SECONDS_TO_END = 0
    sys.argv = ["etl", *arguments]
    app.main()
