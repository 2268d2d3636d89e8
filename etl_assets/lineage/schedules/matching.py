"""Gives each job the schedules and runs that name it, and those of the jobs that call it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from etl_assets.lineage.graph import Graph, JobCard
from etl_assets.lineage.manual import MANUAL
from etl_assets.lineage.model import JobKind, Unresolved
from etl_assets.lineage.schedules.text_file import is_file
from etl_assets.lineage.schedules.timing import Finding, Launch, Run, Schedule, latest

NAMED_IN_LOGS = (JobKind.KETTLE_JOB, JobKind.KETTLE_TRANSFORMATION, MANUAL)


def apply_findings(graph: Graph, findings: Iterable[Finding]) -> None:
    by_file: dict[str, list[JobCard]] = defaultdict(list)
    by_name: dict[str, list[JobCard]] = defaultdict(list)
    for job in graph.jobs.values():
        names = {job.name}
        if job.kind not in (JobKind.ASSET, MANUAL):
            by_file[Path(job.file).name].append(job)
            names.add(Path(job.file).stem)
        for name in names if job.kind in NAMED_IN_LOGS else ():
            by_name[name].append(job)

    for found in findings:
        if isinstance(found, Unresolved):
            graph.unresolved.append(found)
            continue
        if found.is_job:
            card = JobCard(found.place, found.name, "airflow dag")
            matches = [
                graph.jobs.get(f"{MANUAL}:{found.name}") or graph.jobs.setdefault(card.id, card)
            ]
        elif found.path:
            matches = _closest(found.path, by_file[PurePosixPath(found.path).name])
        else:
            matches = by_name[found.name]
        if len(matches) == 1:
            _give(matches[0], found.schedules, found.run)
        else:
            graph.unresolved.append(_unmatched(found, matches))
    _pass_down(graph)


def _closest(path: str, namesakes: list[JobCard]) -> list[JobCard]:
    """Files are often scanned as copies, so the longest common ending of the paths decides."""
    if path.startswith("/") and is_file(Path(path)):
        return [job for job in namesakes if Path(job.file) == Path(path).resolve()]

    def in_common(job: JobCard) -> int:
        pairs = zip(PurePosixPath(path).parts[::-1], Path(job.file).parts[::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    most = max(map(in_common, namesakes), default=0)
    return [job for job in namesakes if in_common(job) == most]


def _unmatched(launch: Launch, matches: list[JobCard]) -> Unresolved:
    what = launch.path or launch.name
    if matches:
        return Unresolved(launch.place, f"{what} could be {' or '.join(j.file for j in matches)}")
    if "$" in what or "{{" in what:
        return Unresolved(launch.place, f"{what} has a variable whose value is not known")
    return Unresolved(launch.place, f"{what} has not been scanned")


def _pass_down(graph: Graph) -> None:
    started = [(job, job.schedules, job.last_run) for job in graph.jobs.values() if job.calls]
    for caller, schedules, run in started:
        through = f", through {caller.name}"
        passed = [replace(schedule, origin=schedule.origin + through) for schedule in schedules]
        # The caller's outcome says nothing of one part, which may not even have been reached.
        run = run and Run(run.started_at, "", f"{run.origin}: {caller.name} {run.outcome}".strip())
        seen, pending = {caller.id}, list(caller.calls) if passed or run else []
        while pending:
            job = graph.jobs.get(pending.pop())
            if job and job.id not in seen:
                seen.add(job.id)
                _give(job, passed, run)
                pending += job.calls


def _give(job: JobCard, schedules: Iterable[Schedule], run: Run | None) -> None:
    job.schedules = tuple(dict.fromkeys((*job.schedules, *schedules)))
    job.last_run = latest([job.last_run, run])
