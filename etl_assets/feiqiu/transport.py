"""One POST over a kept-alive connection. A `requests` session would take twice the CPU."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec
import requests
from requests.adapters import HTTPAdapter
from requests.cookies import RequestsCookieJar


class Transport:
    def __init__(self, base: str, token: str, connections: int) -> None:
        self._adapter = HTTPAdapter(pool_maxsize=connections)
        # Replaced and never changed, as other threads are reading it.
        self._cookies = RequestsCookieJar()
        # Proxies and certificates, looked up once.
        self._options: Any = requests.Session().merge_environment_settings(
            base, {}, True, None, None
        )
        headers = {
            **requests.utils.default_headers(),
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/plain, */*",
            "Content-Type": "application/json",
        }
        self._blank_request = cache(
            lambda endpoint: requests.Request("POST", base + endpoint, headers).prepare()
        )

    def post(
        self, endpoint: str, body: Mapping[str, object], timeout: float
    ) -> tuple[requests.Response, bytes]:
        blank, request = self._blank_request(endpoint), requests.PreparedRequest()
        request.method, request.url = blank.method, blank.url
        request.body = msgspec.json.encode(body)
        request.headers = blank.headers.copy()
        request.headers["Content-Length"] = str(len(request.body))
        # A load balancer may use one to keep a client with one server, and so with one copy.
        if self._cookies:
            request.prepare_cookies(self._cookies)
        response = self._adapter.send(request, timeout=timeout, **self._options)
        if "Set-Cookie" in response.headers:
            cookies = self._cookies.copy()
            cookies.update(response.cookies)
            self._cookies = cookies
        # In one piece: `content` would read it 10 kB at a time.
        return response, b"".join(response.iter_content(None))

    def close(self) -> None:
        self._adapter.close()
