"""Our loader with no Dagster around it, as dlt is timed. Prints the seconds."""

import gc
import sys
import time
from datetime import date

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.project import Project
from etl_assets.settings import load_settings
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.schema import open_warehouse
from etl_assets.warehouse.tally import Tally

# As the `etl` command does.
gc.set_threshold(100_000)
project = Project.load(load_settings())
days = DayRange(*map(date.fromisoformat, sys.argv[1:3]))
with open_warehouse(project) as connection, FeiqiuClient(project.settings) as client:
    began = time.monotonic()
    for table in project.entities:
        source = ApiSource(client, table, days)
        for _ in load_ods(connection, source, project.settings.calendar, Tally(), LoadPolicy()):
            pass
    print(time.monotonic() - began)
