"""Who a spreadsheet may name. It comes from ODS, since DWD is masked and may not be built yet."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from etl_assets.files.directory import Directory, Roll
from etl_assets.tables.spec import ImportTable
from etl_assets.warehouse.connection import Connection

HALL_NAMES = """
    select distinct on (site_id) site_id, coalesce(profile ->> 'shop_name', '')
    from billiards_ods.site_profiles order by site_id, fetched_at desc, version_id desc
"""
LOADED_HALLS = "select distinct site_id from billiards_ods.loaded_days"
# People who have left, or left the API, are still owed their last month: each counts as last seen.
# Whoever served in a hall has a payslip there, even if another hall lists them.
ASSISTANTS = """
    with listed as (
        select distinct on (site_id, id) site_id, id, job_num, assistant_no, nickname
        from billiards_ods.assistant_accounts_master
        where not is_gone and problem is null
        order by site_id, id, is_latest desc, fetched_at desc, version_id desc
    )
    select * from listed
    union all
    select distinct site_id, site_assistant_id, null, null, null
    from billiards_ods.assistant_service_records_current
"""
MEMBERS = """
    select distinct on (id) id, mobile, nickname
    from billiards_ods.member_profiles
    where not is_gone and problem is null
    order by id, is_latest desc, fetched_at desc, version_id desc
"""


def read_directory(
    connection: Connection, table: ImportTable, configured_halls: Collection[int]
) -> Directory:
    """The halls are the configured ones or, with none configured, those that were loaded."""
    named = {column.cell for column in table.sheet_columns}
    assistants: dict[int, list[Any]] = defaultdict(list)
    for site_id, *assistant in connection.execute(ASSISTANTS) if "assistant" in named else ():
        assistants[site_id].append(assistant)
    names: dict[int, str] = dict(connection.execute(HALL_NAMES).fetchall())
    halls = configured_halls or [site_id for (site_id,) in connection.execute(LOADED_HALLS)]
    return Directory(
        halls=Roll((site_id, names.get(site_id)) for site_id in halls),
        hall_names=names,
        assistants={site_id: Roll(entries) for site_id, entries in assistants.items()},
        members=Roll(connection.execute(MEMBERS) if "member" in named else ()),
    )
