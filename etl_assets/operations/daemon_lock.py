"""The lock that `etl up` holds for as long as it runs."""

from filelock import BaseFileLock, FileLock, Timeout

from etl_assets.settings import Settings


def daemon_lock(settings: Settings) -> BaseFileLock:
    return FileLock(settings.home / "up.lock")


def is_daemon_running(settings: Settings) -> bool:
    try:
        with daemon_lock(settings).acquire(blocking=False):
            return False
    except Timeout:
        return True
