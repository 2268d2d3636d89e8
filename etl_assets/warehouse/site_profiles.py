"""Keeps each distinct `siteProfile` once, for `dim_site`."""

from datetime import datetime
from typing import Any

from etl_assets.days import ALL_DAYS
from etl_assets.records.exact_json import content_hash
from etl_assets.records.read import Read
from etl_assets.records.values import UnreadableError, read_integer, read_json
from etl_assets.tables.spec import BILLS, SITE_PROFILES
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection

# A profile that is known already becomes the newest again only when a bill paid since the last
# change carries it. Otherwise rereading old records with old copies would turn the clock back.
KEEP = """
    insert into billiards_ods.site_profiles as known (site_id, content_hash, profile, fetched_at)
    values ($1, $2, $3::jsonb, $4)
    on conflict (site_id, content_hash) do update set fetched_at = excluded.fetched_at
    where (
        select max(other.fetched_at) between known.fetched_at and $5::timestamptz
        from billiards_ods.site_profiles as other
        where other.site_id = known.site_id and other.content_hash <> known.content_hash
    )
"""


def keep_site_profiles(connection: Connection, table_name: str, read: Read) -> None:
    # Equal profiles are nearly always one object, which saves hashing one per record.
    newest: dict[int, tuple[datetime, dict[str, Any]]] = {}
    for record in read.records.values():
        # A record that was never decoded is stored as it is, so its profile was kept then.
        if record.decoded and (carried := record.decoded.site_profile) and record.time:
            seen = newest.get(id(carried))
            if seen is None or seen[0] < record.time:
                newest[id(carried)] = (record.time, carried)
    for time, as_sent in sorted(newest.values(), key=lambda item: item[0]):
        profile = {key.lower(): value for key, value in as_sent.items()}
        try:
            site_id = read_integer(profile.get("id", 0))
        except UnreadableError:
            continue
        paid_at = time if table_name == BILLS else None
        values = [site_id, content_hash(profile), read_json(profile), read.started_at, paid_at]
        if site_id and connection.execute(KEEP, values).rowcount:
            ledger.note_change(connection, SITE_PROFILES, [ALL_DAYS])
