"""The shipped score parameters, with any of them replaced."""

import csv
from decimal import Decimal

from etl_assets.files.seed_files import SHIPPED_SEEDS
from etl_assets.scoring.parameters import read_parameters

with (SHIPPED_SEEDS / "cfg_index_parameters.csv").open(encoding="utf-8-sig") as _file:
    SHIPPED = {row["name"]: Decimal(row["value"]) for row in csv.DictReader(_file)}


def parameters(**changes):
    return read_parameters((SHIPPED | changes).items(), "hall 1 on 2026-03-31")
