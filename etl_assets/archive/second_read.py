"""The confirming read, made in advance: an archive cannot know which records ODS will miss."""

from datetime import timedelta
from typing import NamedTuple

from etl_assets.days import DayRange
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import ApiSource
from etl_assets.records.read import Read
from etl_assets.records.record import Record
from etl_assets.warehouse.ods_difference import LONGEST_OPEN_DAYS


class SecondRead(NamedTuple):
    nearby: list[Record]
    doubt: str | None


def read_twice(source: ApiSource, read: Read, site_id: int) -> SecondRead:
    """Records of the window that only the second read has are added to `read`."""
    table, days = source.table, read.days
    searched = days
    if days and table.time and sum(field.kind == "time" for field in table.fields) > 1:
        # The server may list a tab under the day it was opened.
        searched = DayRange(days.first - timedelta(days=LONGEST_OPEN_DAYS), days.last)
    try:
        second = source.read_again(site_id, searched)
    except ApiError as error:
        return SecondRead([], str(error))
    nearby = []
    for key, record in second.records.items():
        if key in read.records:
            continue
        if days is None or (record.day and record.day in days):
            read.records[key] = record
        elif record.day is None or record.day in days.widened(1):
            nearby.append(record)
    return SecondRead(nearby, second.doubt)
