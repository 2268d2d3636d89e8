"""From a request to its reply: routing, the token, faults and the request log."""

import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from .behaviour import Behaviour
from .endpoints import Endpoints, RefusalError, list_data
from .faults import Fault, Faults
from .layout import Record, to_json
from .present import ENTITIES
from .tickets import TICKET_PATH, TICKETS

BASE_PATH = "/apiprod/admin/v1"
_PATHS = {name: entity.path for name, entity in ENTITIES.items()} | {TICKETS: TICKET_PATH}
_MOST_REQUESTS_KEPT = 100_000
# The year 2100: readers compare a token's expiry with the real clock, not the simulated one.
_TOKEN_EXPIRY = 4_102_444_800
_MAINTENANCE_PAGE = "<!DOCTYPE html><html><body><h1>系统维护中</h1></body></html>".encode()

Silence = Literal["dropped", "hang"]


class Request(NamedTuple):
    """`path` is relative to the API base. `status` is None when nothing was sent back."""

    entity: str | None
    path: str
    body: Record
    time: float
    status: int | None
    client_port: int


class Reply(NamedTuple):
    status: int
    content: bytes
    content_type: str = "application/json; charset=utf-8"
    retry_after: float | str | None = None


def _error(status: int, code: int, message: str) -> Reply:
    return Reply(status, to_json({"code": code, "msg": message, "data": None}).encode())


def _token(seed: int) -> str:
    header = to_json({"alg": "HS256", "typ": "JWT"}).encode()
    claims = to_json({"sub": f"simulated-{seed}", "exp": _TOKEN_EXPIRY}).encode()
    parts = (header, claims, sha256(claims).digest())
    return ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def _json_object(content: bytes) -> Record | None:
    try:
        return msgspec.json.decode(content, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


class Api:
    def __init__(
        self, endpoints: Endpoints, faults: Faults, seed: int, *, keep_requests: bool
    ) -> None:
        self.behaviour = Behaviour()
        self.token = _token(seed)
        self.requests: list[Request] = []
        # Replies by request, once the simulator has been told that its records stand still.
        self.prepared: dict[tuple[str, bytes], Reply] | None = None
        self._endpoints = endpoints
        self._faults = faults
        self._keep_requests = keep_requests

    def answer(
        self, full_path: str, authorization: str | None, content: bytes, client_port: int
    ) -> Reply | Silence:
        received = time.monotonic()
        path = full_path.removeprefix(BASE_PATH)
        paths = _PATHS | self.behaviour.paths
        name = next((name for name, own in paths.items() if BASE_PATH + own == full_path), None)
        body = _json_object(content)
        reply = self._reply(name, authorization, body)
        if self._keep_requests:
            if len(self.requests) >= _MOST_REQUESTS_KEPT:
                del self.requests[: _MOST_REQUESTS_KEPT // 2]
            status = reply.status if isinstance(reply, Reply) else None
            self.requests.append(Request(name, path, body or {}, received, status, client_port))
        return reply

    def _reply(
        self, name: str | None, authorization: str | None, body: Record | None
    ) -> Reply | Silence:
        if name is None:
            return _error(404, 404, "no such path")
        if self.behaviour.token_expired or authorization != f"Bearer {self.token}":
            return _error(self.behaviour.expired_status, 401, "the token is invalid or expired")
        if body is None:
            return _error(400, 400, "the body is not a JSON object")
        fault = self._faults.take(name, body.get("page"))
        if fault:
            return self._fail(fault, name, body)
        if self.prepared is None:
            return self._serve(name, body)
        request = (name, msgspec.json.encode(body, order="sorted"))
        if request not in self.prepared:
            self.prepared[request] = self._serve(name, body)
        return self.prepared[request]

    def _serve(self, name: str, body: Record) -> Reply:
        try:
            if name == TICKETS:
                return self._success(self._endpoints.ticket(body, self.behaviour))
            return self._success(self._endpoints.page(ENTITIES[name], body, self.behaviour))
        except RefusalError as refusal:
            return _error(200, refusal.code, str(refusal))

    def _success(self, data: str) -> Reply:
        code = self.behaviour.success_code
        return Reply(200, f'{{"code":{code},"msg":"","data":{data}}}'.encode())

    def _fail(self, fault: Fault, name: str, body: Record) -> Reply | Silence:
        match fault.kind:
            case "http_500":
                return _error(500, 500, "internal error")._replace(retry_after=fault.retry_after)
            case "http_429":
                return _error(429, 429, "too many requests")._replace(retry_after=fault.retry_after)
            case "error_code":
                return _error(200, 500, "internal error")
            case "html":
                return Reply(200, _MAINTENANCE_PAGE, "text/html; charset=utf-8")
            case "cut_off":
                whole = self._serve(name, body).content
                return Reply(200, whole[: len(whole) // 2])
            case "empty":
                data = "{}" if name == TICKETS else list_data(ENTITIES[name], self.behaviour)
                return self._success(data)
            case "dropped" | "hang":
                return fault.kind
