"""The options that the lineage commands share, and the graph that they make."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from etl_assets.cli.options import load_project

if TYPE_CHECKING:
    from etl_assets.lineage.graph import Graph
    from etl_assets.project import Project


def _setting(flag: str, variable: str, metavar: str, about: str) -> Any:
    def export(values: list[str] | str | None) -> None:
        if values:
            os.environ[variable] = values if isinstance(values, str) else os.pathsep.join(values)

    return typer.Option(
        flag, callback=export, metavar=metavar, help=f"{about} Overrides {variable}."
    )


Paths = list[str] | None
Crontabs = Annotated[Paths, _setting("--crontab", "LINEAGE_CRONTABS", "PATH", "A crontab.")]
Logs = Annotated[Paths, _setting("--kettle-log", "LINEAGE_KETTLE_LOGS", "PATH", "A Kettle log.")]
Manual = Annotated[Paths, _setting("--manual", "LINEAGE_MANUAL_EDGES", "CSV", "Edges, by hand.")]
Airflow = Annotated[
    str | None, _setting("--airflow", "LINEAGE_AIRFLOW_URL", "URL", "Airflow's metadata database.")
]


def load_graph() -> tuple["Project", "Graph"]:
    from etl_assets.cli.terminal import err
    from etl_assets.lineage.assembly import Surroundings, build_graph
    from etl_assets.orchestration.timetable import table_schedules
    from etl_assets.settings import env_file

    project = load_project()
    graph = build_graph(project, Surroundings(_env_file=env_file()), table_schedules(project))
    for item in graph.unresolved:
        err.print(f"Unresolved: {item}", style="yellow")
    return project, graph
