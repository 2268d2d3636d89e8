"""What a step costs this process."""

import resource
import sys
import time
from typing import NamedTuple

from etl_assets.feiqiu.client import FeiqiuClient

MEGABYTE = 2**20


class Usage(NamedTuple):
    requests: int | None = None
    cpu_seconds: float | None = None
    peak_memory_mb: int | None = None


class Meter:
    def __init__(self, client: FeiqiuClient | None) -> None:
        # Imported here, since loading the definitions has no use for it.
        import psutil

        self._client = client
        self._requests_before = self._requests()
        self._cpu_before = time.process_time()
        self._record_before = _memory_record()
        self._process = psutil.Process()
        self._most_seen = 0
        self.sample()

    def sample(self) -> None:
        self._most_seen = max(self._most_seen, self._process.memory_info().rss)

    def usage(self) -> Usage:
        self.sample()
        # The kernel keeps only the process's record, which is this step's if this step set it.
        record = _memory_record()
        peak = record if record > self._record_before else self._most_seen
        return Usage(
            self._requests() - self._requests_before,
            time.process_time() - self._cpu_before,
            peak // MEGABYTE,
        )

    def _requests(self) -> int:
        return self._client.request_count if self._client else 0


def _memory_record() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
