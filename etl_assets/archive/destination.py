"""Claims the folder that an archive goes to: a new one, or the same archive left unfinished."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from etl_assets.archive.folders import BadFileError, DiskFolder
from etl_assets.archive.manifest import (
    MANIFEST,
    PRIVATE_FILE,
    Manifest,
    read_manifest,
    write_manifest,
)
from etl_assets.archive.pages import PRIVATE
from etl_assets.days import DayRange, now
from etl_assets.errors import UsageError
from etl_assets.settings import Settings


@contextmanager
def claim(root: Path, settings: Settings, days: DayRange) -> Iterator[Manifest]:
    wanted = Manifest(
        observed_at=now(),
        halls=settings.site_ids,
        first_day=days.first,
        last_day=days.last,
        business_day_start_hour=settings.business_day_start_hour,
    )
    # Once before the lock too, so that a folder that is refused is not touched at all.
    _unfinished(root, wanted)
    root.mkdir(PRIVATE, parents=True, exist_ok=True)
    root.chmod(PRIVATE)
    try:
        lock = FileLock(root / ".lock", mode=PRIVATE_FILE).acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another `etl archive` is writing to {root}.") from None
    with lock:
        manifest = _unfinished(root, wanted) or wanted
        write_manifest(root, manifest)
        yield manifest


def _unfinished(root: Path, wanted: Manifest) -> Manifest | None:
    if not root.exists():
        return None
    folder = DiskFolder(root)
    try:
        if not folder.files() and not folder.folders():
            return None
    except BadFileError as error:
        raise UsageError(f"{root} {error}.") from None
    try:
        found = read_manifest(folder) if MANIFEST in folder.files() else None
    except BadFileError as error:
        raise UsageError(f"{root / MANIFEST} {error}. Choose a new folder.") from None
    if found is None:
        raise UsageError(f"{root} holds other files. Choose a new or empty folder.")
    if found.complete and not found.tickets_lacking:
        raise UsageError(f"{root} holds a finished archive of {found.days}. Choose a new folder.")
    if _subject(found) != _subject(wanted):
        raise UsageError(
            f"{root} holds a different, unfinished archive: {_subject(found)}. "
            "Ask for the same to finish it, or choose a new folder."
        )
    return found


def _subject(manifest: Manifest) -> str:
    return (
        f"--start {manifest.first_day} --end {manifest.last_day} "
        f"--store-id {','.join(map(str, sorted(manifest.halls)))} "
        f"with BUSINESS_DAY_START_HOUR={manifest.business_day_start_hour}"
    )
