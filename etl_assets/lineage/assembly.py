"""Puts the graph together from the table files, the last scans and what the settings name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from glob import glob
from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from etl_assets.errors import EtlError, UsageError
from etl_assets.lineage.graph import Graph
from etl_assets.lineage.joining import joined
from etl_assets.lineage.manual import add_manual_edges
from etl_assets.lineage.model import Unresolved
from etl_assets.lineage.own.jobs import job_id, own_jobs
from etl_assets.lineage.own.relations import Relations
from etl_assets.lineage.scan_store import load_scan
from etl_assets.lineage.schedules.airflow import read_airflow
from etl_assets.lineage.schedules.crontab import read_crontab
from etl_assets.lineage.schedules.kettle_log import read_kettle_log
from etl_assets.lineage.schedules.matching import apply_findings
from etl_assets.lineage.schedules.run_history import last_runs
from etl_assets.lineage.schedules.timing import Finding, Schedule
from etl_assets.project import Project


class Surroundings(BaseSettings):
    """What is read afresh by each command. Lists of paths are written as in PATH."""

    model_config = SettingsConfigDict(
        env_prefix="LINEAGE_", extra="ignore", env_ignore_empty=True, env_file_encoding="utf-8-sig"
    )

    crontabs: str = ""
    kettle_logs: str = ""
    manual_edges: str = ""
    airflow_url: SecretStr | None = None


def build_graph(
    project: Project, around: Surroundings, own_schedules: Mapping[str, Sequence[Schedule]]
) -> Graph:
    relations = Relations(project.catalog)
    graph = Graph(relations.all)
    files = {job_id(table.name): table.file for table in project.catalog}
    for job in own_jobs(relations):
        graph.add_job(job, "/".join(files[job.id].parts[-2:]))
    for job in joined(load_scan(project.settings.home).jobs, relations):
        graph.add_job(job, job.id)
    for path in files_in(around.manual_edges):
        add_manual_edges(graph, path)
    apply_findings(graph, _findings(around))

    # Where a figure came from is worth knowing even while the database is down.
    try:
        runs = last_runs(project.settings)
    except EtlError as error:
        runs = {}
        graph.unresolved.append(Unresolved("our own last runs", str(error)))
    for table in project.catalog:
        card = graph.jobs[job_id(table.name)]
        card.schedules, card.last_run = (
            tuple(own_schedules.get(table.name, ())),
            runs.get(table.name),
        )
    return graph


def files_in(paths: str) -> Iterator[Path]:
    """Each item is a file, a folder of files or a pattern."""
    for item in filter(None, paths.split(os.pathsep)):
        path = Path(item).expanduser()
        if path.is_dir():
            yield from sorted(file for file in path.glob("[!.]*") if file.is_file())
        elif path.exists():
            yield path
        elif matches := sorted(glob(str(path))):  # noqa: PTH207
            yield from map(Path, matches)
        else:
            raise UsageError(f"{item} does not exist.")


def _findings(around: Surroundings) -> Iterator[Finding]:
    for path in files_in(around.crontabs):
        yield from read_crontab(path)
    for path in files_in(around.kettle_logs):
        yield from read_kettle_log(path)
    if around.airflow_url:
        yield from read_airflow(around.airflow_url.get_secret_value())
