"""Writes the exports into a folder."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.lineage.export.flat import flat_csv, flat_xlsx
from etl_assets.lineage.export.openlineage import openlineage_json
from etl_assets.lineage.export.page import page_html
from etl_assets.lineage.graph import Graph

FORMATS: dict[str, tuple[str, Callable[[Graph, datetime], bytes]]] = {
    "csv": ("lineage.csv", flat_csv),
    "xlsx": ("lineage.xlsx", flat_xlsx),
    "openlineage": ("openlineage.json", openlineage_json),
    "html": ("lineage.html", page_html),
}


def write_exports(graph: Graph, folder: Path, formats: Iterable[str], now: datetime) -> list[Path]:
    makers = {folder / name: make for name, make in map(FORMATS.__getitem__, formats)}
    inputs = {Path(job.file).resolve() for job in graph.jobs.values()}
    for path in makers:
        if path.resolve() in inputs:
            raise UsageError(f"{path} holds your manual edges. Export to another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, make in makers.items():
        path.write_bytes(make(graph, now))
    return list(makers)
