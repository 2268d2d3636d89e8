"""Archiving and ingesting as the commands do them, without their start-up time."""

import json

from etl_assets.archive.ingest import Ingest, checked_request
from etl_assets.archive.writer import write_archive
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.project import Project
from etl_assets.tables.spec import OdsTable
from etl_assets_tests.rig import CATALOG, DAYS

ENTITIES = list(CATALOG.of(OdsTable))


def archive(rig, folder, *tables, days=DAYS, **options):
    disabled = tuple(name for name in ENTITIES if tables and name not in tables)
    settings = rig.settings.model_copy(update={"disabled_tables": disabled})
    with FeiqiuClient(settings) as client:
        return write_archive(Project(settings, CATALOG), client, folder, days, **options)


def ingest(rig, *paths, halls=None, **options):
    settings = rig.settings
    project = Project(settings.model_copy(update={"store_id": halls or ()}), CATALOG)
    return Ingest(rig.connection, project, checked_request(project, paths, **options)).run()


def current(rig, *tables):
    query = "select to_jsonb(t) - 'fetched_at' as row from billiards_ods.{}_current t"
    return {
        name: rig.rows(query.format(name) + " order by record_key") for name in tables or ENTITIES
    }


def empty_ods(rig, *tables):
    """Quicker than a new database."""
    admin = ("newest_read", "newest_sighting", "nearby_record", "check_result", "ticket_request")
    relations = [f"billiards_ods.{name}" for name in tables] + [f"etl_admin.{n}" for n in admin]
    rig.connection.execute("; ".join(f"delete from {relation}" for relation in relations))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, default=float, ensure_ascii=False), encoding="utf-8")
    return path
