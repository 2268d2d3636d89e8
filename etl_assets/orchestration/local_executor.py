"""Shares a large run's steps among a few processes on this machine, which last as long as the run.

Dagster's own multiprocess executor starts one for each step, which costs more than most steps do.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from typing import Any, cast

import dagster as dg

from etl_assets.errors import UsageError
from etl_assets.operations.runs import leave_run
from etl_assets.orchestration import dagster_internals as internals
from etl_assets.orchestration import step_process, tags
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.process_server import is_worth_sharing, start_process_server
from etl_assets.orchestration.resources import peek_at_warehouse
from etl_assets.orchestration.step_process import Ended, Lost, Working
from etl_assets.project import Project
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection

SECONDS_BETWEEN_LOOKS_FOR_A_SIGNAL = 0.1


class LocalExecutor(internals.ExecutorWithoutRetries):
    def __init__(
        self, project: Project, warehouse: dg.ResourceDefinition, progress: Progress
    ) -> None:
        self._project, self._warehouse, self._progress = project, warehouse, progress

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        if not self._is_large(plan_context, execution_plan.step_keys_to_execute):
            yield from internals.execute_here(plan_context, execution_plan)
            return
        with internals.run_resource(plan_context, self._warehouse) as connection:
            team = _Team(self._project, connection, plan_context, self._progress)
            yield from team.execute(execution_plan)

    def _is_large(self, plan_context: Any, steps: list[str]) -> bool:
        run, settings = plan_context.dagster_run, self._project.settings
        try:
            tags.apply_configured_days(plan_context.instance, run, settings)
            days, halls = internals.days_in(run), len(tags.halls_in(run))
        except (UsageError, ValueError):
            # The run will fail, and say why.
            return False
        if is_worth_sharing(settings, len(steps), len(days or ()), halls):
            return True
        # A rebuild, or the build after an ingest, asks for one day and owes them all.
        with peek_at_warehouse(self._project) as connection:
            if not connection or not (loaded := ledger.loaded_span(connection)):
                return False
            owed = ledger.owed(connection)
        planned = (owed.get(key.partition("__")[2], ()) for key in steps if key.startswith("dw"))
        sizes = sorted(
            (sum(len(part & loaded) for part in parts) for parts in planned), reverse=True
        )
        # The first `rank` tables each owe at least `size` days.
        return any(is_worth_sharing(settings, rank, size) for rank, size in enumerate(sizes, 1))


class _Team:
    def __init__(
        self, project: Project, connection: Connection, plan_context: Any, progress: Progress
    ) -> None:
        self._project, self._connection = project, connection
        self._context, self._progress = plan_context, progress
        self._processes: dict[Pipe, Any] = {}
        self._under_way: dict[Pipe, Any] = {}
        self._last_loss = ""
        self._is_stopping = False

    def execute(self, plan: Any) -> Iterator[dg.DagsterEvent]:
        chain_after = _chain_lengths(plan)
        ready: list[Any] = []
        with ExitStack() as stack:
            stack.callback(self._dismiss)
            for _ in range(self._project.settings.etl_processes):
                self._hire()
            active = stack.enter_context(internals.active_execution(plan))
            while self._under_way or not (self._is_stopping or active.is_complete):
                if active.check_for_interrupts() and not self._is_stopping:
                    self._is_stopping = True
                    active.mark_interrupted()
                    self._interrupt()
                if not self._is_stopping:
                    ready += active.get_steps_to_execute()
                    self._hand_out(ready, chain_after)
                for pipe in wait(list(self._under_way), SECONDS_BETWEEN_LOOKS_FOR_A_SIGNAL):
                    for event in self._hear(cast(Pipe, pipe)):
                        active.handle_event(event)
                        yield event
                yield from active.plan_events_iterator(self._context)
            if self._is_stopping:
                raise dg.DagsterExecutionInterruptedError

    def _hire(self) -> None:
        context = start_process_server()
        ours, theirs = context.Pipe()
        order = (theirs, self._project, internals.selection_of(self._context))
        process = context.Process(target=step_process.do_steps, args=order)
        process.start()
        theirs.close()
        self._processes[ours] = process

    def _hand_out(self, ready: list[Any], chain_after: Callable[[str], int]) -> None:
        if not self._processes:
            raise dg.Failure(self._last_loss, allow_retries=False)
        for pipe in self._processes.keys() - self._under_way.keys():
            # Under a rate limit, a second reader of the API would only wait for its turn. And a
            # long chain of steps that is begun late ends up being run alone.
            is_reading = any(map(_is_ods, self._under_way.values()))
            ready.sort(
                key=lambda it: (
                    not internals.goes_last(it),
                    _is_ods(it) != is_reading,
                    chain_after(it.key),
                )
            )
            if not ready or (internals.goes_last(ready[-1]) and self._under_way):
                return
            step = self._under_way[pipe] = ready.pop()
            # A process that has died is noticed when it is listened to.
            with suppress(OSError):
                pipe.send(step.key)

    def _hear(self, pipe: Pipe) -> list[dg.DagsterEvent]:
        try:
            news = pipe.recv()
        except (EOFError, OSError):
            news = Lost("The process that was doing this step was killed. Is memory short?")
            leave_run(self._connection, self._context.run_id)
        if isinstance(news, Working):
            self._progress(self._project.catalog[news.table_name], news.tally)
            return []
        step = self._under_way.pop(pipe)
        if isinstance(news, Lost):
            self._last_loss = news.cause
            self._processes.pop(pipe).join()
            if self._is_stopping:
                return []
            news = Ended([internals.fail_step(self._context.for_step(step), news.cause)])
        return [dg.deserialize_value(event, dg.DagsterEvent) for event in news.events]

    def _interrupt(self) -> None:
        for pipe in self._under_way:
            with suppress(ProcessLookupError):
                os.kill(self._processes[pipe].pid, signal.SIGINT)

    def _dismiss(self) -> None:
        self._interrupt()
        for pipe in self._processes:
            pipe.close()
        for process in self._processes.values():
            process.join()


def _is_ods(step: Any) -> bool:
    return bool(step.key.startswith("ods__"))


def _chain_lengths(plan: Any) -> Callable[[str], int]:
    parents = plan.get_executable_step_deps()

    @cache
    def chain_after(key: str) -> int:
        return max(
            (1 + chain_after(other) for other in parents if key in parents[other]), default=0
        )

    return chain_after
