"""Keeps what was scanned under ETL_HOME, for the commands that walk and export the graph."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from filelock import FileLock

from etl_assets.errors import EtlError
from etl_assets.lineage.model import Scan
from etl_assets.lineage.scan_joining import unified
from etl_assets.warehouse.home import make_private_home

STORE = Path("lineage", "scan.json")


def load_scan(home: Path) -> Scan:
    return Scan(unified(_stored(home / STORE).jobs))


def _stored(path: Path) -> Scan:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Scan)
    except FileNotFoundError:
        return Scan()
    except msgspec.DecodeError as error:
        raise EtlError(f"{path} is damaged ({error}). Delete it and scan again.") from None


def save_scan(home: Path, scanned: Sequence[Path], scan: Scan) -> None:
    """Replaces all that the scanned files and folders gave before, so deleted files drop out."""
    path = home / STORE
    make_private_home(home)
    path.parent.mkdir(exist_ok=True)
    roots = {root.resolve() for root in scanned}
    with FileLock(path.with_suffix(".lock")):
        jobs = {
            job.id: job
            for job in _stored(path).jobs
            if roots.isdisjoint((Path(job.id), *Path(job.id).parents))
        }
        jobs.update((job.id, job) for job in scan.jobs)
        draft = path.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(Scan(tuple(jobs[key] for key in sorted(jobs)))))
        draft.replace(path)
