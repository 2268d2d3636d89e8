"""Writes the peer's list of endpoints and its dbt project, from our own table files."""

import json
import re
from datetime import date
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from etl_assets.days import ALL_DAYS
from etl_assets.feiqiu.client import CONCURRENCY
from etl_assets.feiqiu.source import WINDOW_KEYS
from etl_assets.settings import PROCESSES
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import BILLS, LOADED_DAYS, SITE_PROFILES, OdsTable, SqlTable
from etl_assets.warehouse import scd2
from etl_assets.warehouse.connection import quoted

# Outside `execute` these stay unread, so new days do not make dbt parse its models again.
DAY = "date '{{% if execute %}}{{{{ env_var('{}') }}}}{{% endif %}}'"
FIRST_DAY, LAST_DAY = DAY.format("FIRST_DAY"), DAY.format("LAST_DAY")
CLEANED = {
    "flag": "{}::integer",
    "text": "nullif({}::text, '')",
    "time": "nullif(nullif({}, ''), '0001-01-01 00:00:00')",
}


def shared_tables(catalog: Catalog) -> list[SqlTable]:
    """dbt cannot run Python on Postgres, so the peer is spared the scores, and the hall's name."""
    return [
        table
        for table in catalog.of(SqlTable).values()
        if not table.recent_days and SITE_PROFILES not in table.inputs
    ]


def write_peer(folder: Path, catalog: Catalog, site_id: int, first_day: date, dsn: str) -> None:
    entities = [table for table in catalog.of(OdsTable).values() if not table.is_tickets]
    tables = shared_tables(catalog)
    models = {table.name: _model(table) for table in tables}
    for entity in entities:
        staged = _staged(entity, site_id)
        models |= {entity.name: staged, f"{entity.name}_current": staged}
    models[LOADED_DAYS] = f"""
        -- {{{{ source('raw', '{BILLS}') }}}}
        select {site_id}::bigint as site_id, day::date as biz_date
        from generate_series(date '{first_day}', {LAST_DAY}, '1 day') as day
    """

    def reference(relation: re.Match[str]) -> str:
        return f"{{{{ ref('{relation[1]}') }}}}" if relation[1] in models else relation[0]

    server = conninfo_to_dict(dsn)
    target = {"type": "postgres", "password": "", "schema": "peer", "threads": 2, "port": 5432}
    target |= {name: server[name] for name in ("host", "user", "dbname")}
    sources = [
        {"name": t.name, "meta": {"dagster": {"asset_key": [f"dlt_feiqiu_{t.name}"]}}}
        for t in entities
    ]
    documents = {
        "endpoints.json": {
            "site_id": site_id,
            "history_start": str(first_day),
            "concurrency": CONCURRENCY * PROCESSES,
            "entities": {entity.name: _endpoint(entity) for entity in entities},
        },
        "dbt/dbt_project.yml": {
            "name": "peer",
            "profile": "peer",
            "flags": {"send_anonymous_usage_stats": False},
            "models": {"+materialized": "ephemeral"},
        },
        "dbt/profiles.yml": {"peer": {"target": "bench", "outputs": {"bench": target}}},
        "dbt/models/sources.yml": {"sources": [{"name": "raw", "tables": sources}]},
    }
    (folder / "dbt/models").mkdir(parents=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    for name, sql in models.items():
        text = re.sub(r"\bbilliards_\w+\.(\w+)", reference, sql)
        (folder / f"dbt/models/{name}.sql").write_text(text, encoding="utf-8")


def _endpoint(entity: OdsTable) -> dict[str, object]:
    source = {field.name: field.source.lower() for field in entity.fields}
    return {
        "endpoint": entity.endpoint,
        "shape": entity.shape,
        "window": WINDOW_KEYS.get(entity.window),
        "parameters": dict(entity.parameters),
        "unwrap": entity.unwrap,
        "key": [source[entity.key], *["biz_date"] * (entity.shape == "per_day")],
        "time": entity.time and source[entity.time],
        "kinds": {field.source.lower(): field.kind for field in entity.fields},
    }


def _staged(entity: OdsTable, site_id: int) -> str:
    """dlt's merged table, under the names that our SQL reads. It has one version of a record."""
    columns = [
        f'{CLEANED.get(f.kind, "{}").format(quoted([f.source.lower()]))}::{f.type} as "{f.name}"'
        for f in entity.fields
    ]
    key = next(field.source.lower() for field in entity.fields if field.name == entity.key)
    day = "biz_date" if entity.is_dated else "null::date"
    return f"""
        select {", ".join(columns)}, "{key}"::text as record_key, {site_id}::bigint as site_id,
            {site_id}::bigint as asked_site_id, {day} as biz_date,
            null::date as asked_first_day, null::date as asked_last_day, null::text as problem,
            1 as version_id, now() as fetched_at, false as is_gone, true as is_latest
        from {{{{ source('raw', '{entity.name}') }}}}
    """


def _model(table: SqlTable) -> str:
    sql = f"{table.query.sql}\n"
    config: dict[str, object] = {"materialized": "table"}
    if table.is_scd2:
        sql = scd2.periods(table, sql)
    if table.day:
        sql = f'select * from ({sql}) as selected where "{table.day}" between $1 and $2'
        config = {
            "materialized": "incremental",
            "incremental_strategy": "delete+insert",
            "unique_key": f'"{table.day}"',
        }
    indexes = [{"columns": [quoted([name]) for name in table.key], "unique": True}]
    config["indexes"] = indexes + [{"columns": [quoted([day])]} for day in [table.day] if day]
    config["post_hook"] = "{% if not is_incremental() %}analyze {{ this }}{% endif %}"
    first = f"date_trunc('month', {FIRST_DAY})::date" if table.grain == "month" else FIRST_DAY
    # Cards were issued before the history begins, so a first build has no first day.
    first = f"{{% if is_incremental() %}}{first}{{% else %}}date '{ALL_DAYS.first}'{{% endif %}}"
    for number, value in enumerate((first, LAST_DAY, "8"), 1):
        sql = sql.replace(f"${number}", f"({value})")
    return f"{{{{ config({json.dumps(config)}) }}}}\n{sql}"
