"""HTTP to the Feiqiu API: keep-alive, one rate limit over all threads, timeouts and retries."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime
from itertools import islice
from threading import Lock
from typing import Self, TypeVar

import requests
import tenacity
from pyrate_limiter import Limiter, Rate
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from etl_assets.days import now
from etl_assets.feiqiu.envelope import Reply, open_reply
from etl_assets.feiqiu.errors import ApiError, TokenError, TransientError, UnreachableError
from etl_assets.feiqiu.transport import Transport
from etl_assets.settings import Settings

CONCURRENCY = 8
# Reads under way while another is being stored. Each holds up to a month of one table in memory.
READS_AHEAD = 3
ATTEMPTS = 5
# A server that asks for a longer pause fails the step instead, and a later run tries again.
LONGEST_RETRY_AFTER = 300
Item = TypeVar("Item")
Result = TypeVar("Result")


class FeiqiuClient:
    """One per run. `exclusive` is held around each burst of requests, to share out a limit."""

    def __init__(
        self,
        settings: Settings,
        exclusive: Callable[[], AbstractContextManager[object]] = nullcontext,
        attempts: int = ATTEMPTS,
    ) -> None:
        settings.require_api()
        self.settings = settings
        self.request_count = 0
        self._attempts = attempts
        self._exclusive = exclusive if settings.api_rate_limit else nullcontext
        self._base = str(settings.api_base).rstrip("/")
        self._token = settings.api_token.get_secret_value() if settings.api_token else ""
        self._transport = Transport(self._base, self._token, CONCURRENCY + READS_AHEAD + 1)
        self._pool = ThreadPoolExecutor(CONCURRENCY, thread_name_prefix="feiqiu")
        self._readers = ThreadPoolExecutor(READS_AHEAD, thread_name_prefix="feiqiu-read")
        limit = settings.api_rate_limit
        self._interval = 1 / limit if limit else 0
        # One request per interval, not N per second: no burst can then exceed the limit.
        self._limiter = Limiter(Rate(1, math.ceil(1000 / limit)), buffer_ms=0) if limit else None
        self._gate = Lock()
        self._quiet_until = self._last_sent = 0.0
        self._fatal: ApiError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._fatal = ApiError("The run was stopped.")
        self._pool.shutdown(wait=False, cancel_futures=True)
        # They end their turns, which they can only while the caller's connection is open.
        self._readers.shutdown()
        self._transport.close()
        if self._limiter:
            self._limiter.close()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._exclusive():
            try:
                yield
            finally:
                # The next holder may be another process, which knows nothing of our last request.
                time.sleep(max(self._last_sent + self._interval - time.monotonic(), 0))

    def concurrently(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        return self._pool.map(function, items)

    def ahead(
        self, read: Callable[[Item, datetime], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Like `map`, but a few reads are always under way, from now on, each within a turn.

        Each is told when it began. Those times rise with `items`, whichever thread wakes first:
        a record that moved on to the next month must not look older than its absence from this.
        """

        def finish(turn: ExitStack, item: Item, started_at: datetime) -> Result:
            with turn:
                return read(item, started_at)

        def begin(item: Item) -> Future[Result]:
            turn = ExitStack()
            turn.enter_context(self.turn())
            return self._readers.submit(finish, turn, item, now())

        submitted = map(begin, items)
        pending = deque(islice(submitted, READS_AHEAD))

        def results() -> Iterator[Result]:
            while pending:
                result = pending.popleft().result()
                pending.extend(islice(submitted, 1))
                yield result

        return results()

    def call(
        self,
        endpoint: str,
        body: Mapping[str, object],
        open_data: Callable[[Reply], Result],
        attempts: int | None = None,
    ) -> Result:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=tenacity.stop_after_attempt(attempts or self._attempts),
            wait=tenacity.wait_exponential(multiplier=self.settings.api_retry_wait),
            reraise=True,
        )
        try:
            return retrying(lambda: open_data(self._post(endpoint, body)))
        except (TokenError, UnreachableError) as error:
            # The rest of the run fails at once and in the same words, not table by table.
            if isinstance(error, TokenError) or attempts is None:
                self._fatal = ApiError(str(error))
            raise
        except ApiError as error:
            if error is self._fatal:
                raise
            raise ApiError(f"POST {endpoint} failed: {self._scrubbed(str(error))}.") from None

    def _post(self, endpoint: str, body: Mapping[str, object]) -> Reply:
        self._wait_for_slot()
        timeout = self.settings.api_timeout
        try:
            response, content = self._transport.post(endpoint, body, timeout)
        except requests.ReadTimeout:
            raise TransientError(f"no reply within {timeout:g} s") from None
        except requests.RequestException as error:
            if error.args and isinstance(error.args[0], MaxRetryError):
                cause = re.sub(r"^.*?\): |<.*?>[:,]? ?", "", str(error.args[0].reason))
                host = self.settings.api_base and self.settings.api_base.host
                raise UnreachableError(
                    f"Cannot reach the API at {host} ({cause}). Check API_BASE and the network."
                ) from None
            raise TransientError("the connection broke") from None
        status = response.status_code
        if status == 200:
            return open_reply(content)
        if status == 401:
            raise TokenError
        if status in (408, 429) or status >= 500:
            self._honour_retry_after(response)
            raise TransientError(f"HTTP {status}")
        hint = "; check API_BASE and the table's path" if status in (404, 405) else ""
        raise ApiError(f"HTTP {status}{hint}")

    def _wait_for_slot(self) -> None:
        with self._gate:
            if self._fatal:
                raise self._fatal
            while (pause := self._quiet_until - time.monotonic()) > 0:
                time.sleep(pause)
            if self._limiter:
                self._limiter.try_acquire()
            self._last_sent = time.monotonic()
            self.request_count += 1

    def _honour_retry_after(self, response: requests.Response) -> None:
        """The pause holds for every thread: the server is speaking to the client as a whole."""
        try:
            pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        except InvalidHeader:
            return
        if pause > LONGEST_RETRY_AFTER:
            self._fatal = ApiError(f"The API asks for a pause of {pause:.0f} s. Try again then.")
            raise self._fatal
        self._quiet_until = max(self._quiet_until, time.monotonic() + pause)

    def _scrubbed(self, message: str) -> str:
        """A server's error text may echo the token, or quote a phone number."""
        return re.sub(r"\d{7,}", "***", message.replace(self._token, "***"))[:300]
