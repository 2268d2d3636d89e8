"""The value sources of each derived column, kept on disk so that definitions load quickly."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import msgspec

from etl_assets.project import Project
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.definition import PROGRAM_VERSION
from etl_assets.warehouse.home import make_private_home

CACHE = Path("lineage", "asset_columns.json")
# By table and column: the tables and columns that the value is computed from.
ColumnSources = dict[str, dict[str, list[tuple[str, str]]]]


def column_sources(project: Project) -> ColumnSources:
    path = project.settings.home / CACHE
    fingerprint = sha256(repr((PROGRAM_VERSION, project.catalog)).encode()).hexdigest()
    with suppress(OSError, msgspec.DecodeError):
        made_from, sources = msgspec.json.decode(path.read_bytes(), type=tuple[str, ColumnSources])
        if made_from == fingerprint:
            return sources
    sources = _traced(project.catalog)
    with suppress(OSError):
        make_private_home(project.settings.home)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(f".{uuid4().hex}")
        draft.write_bytes(msgspec.json.encode((fingerprint, sources)))
        draft.replace(path)
    return sources


def _traced(catalog: Catalog) -> ColumnSources:
    from etl_assets.lineage.own.derived import TableTracer
    from etl_assets.lineage.own.relations import Relations

    tracer = TableTracer(Relations(catalog), with_rules=False)
    return {
        name: {
            field.name: sorted(
                (dataset.name, column.name)
                for dataset, column in field.origin.sources
                if column and dataset.name in catalog.tables
            )
            for field in tracer.rows(table).fields
        }
        for name, table in catalog.of(DerivedTable).items()
    }
