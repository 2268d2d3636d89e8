"""One of the processes that share a large run. It is sent the keys of steps, one at a time."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from threading import Thread
from typing import NamedTuple

import dagster as dg

from etl_assets.orchestration import dagster_internals as internals
from etl_assets.orchestration.build import table_definitions
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.run_record import INTERRUPTED
from etl_assets.orchestration.steps import cause_outside_step
from etl_assets.project import Project
from etl_assets.tables.spec import Table
from etl_assets.warehouse.tally import Tally


class Working(NamedTuple):
    table_name: str
    tally: Tally


class Ended(NamedTuple):
    events: list[str]


class Lost(NamedTuple):
    """The process can do no more steps."""

    cause: str


def do_steps(pipe: Pipe, project: Project, selection: internals.Selection) -> None:
    # Ctrl-C then reaches only the run, which passes it on once.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Thread(target=_end_with_the_run, daemon=True).start()

    def progress(table: Table, tally: Tally) -> None:
        with suppress(OSError):
            pipe.send(Working(table.name, tally))

    def keys() -> Iterator[str]:
        with suppress(EOFError):
            while True:
                yield pipe.recv()

    try:
        with open_instance(project.settings) as instance:
            definitions = table_definitions(project, progress, is_schema_applied=True)
            for events in internals.execute_steps(instance, definitions, selection, keys()):
                pipe.send(Ended(events))
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        with suppress(OSError):
            pipe.send(Lost(INTERRUPTED))
    except Exception as error:
        with suppress(OSError):
            pipe.send(Lost(cause_outside_step(error, project.settings)))


def _end_with_the_run() -> None:
    """However that is killed, no step goes on behind the back of whoever resumes it."""
    if run := multiprocessing.parent_process():
        run.join()
        os._exit(1)
