"""Failures ordered in advance, and which request each one strikes."""

from dataclasses import dataclass
from threading import Lock
from typing import Literal, get_args

FaultKind = Literal[
    "http_500", "http_429", "error_code", "html", "cut_off", "dropped", "hang", "empty"
]


@dataclass
class Fault:
    kind: FaultKind
    entity: str | None
    times: int | None
    page: int | None
    after: int
    retry_after: float | str | None

    def __post_init__(self) -> None:
        if self.kind not in get_args(FaultKind):
            raise ValueError(f"unknown fault {self.kind!r}; choose from {get_args(FaultKind)}")


class Faults:
    def __init__(self) -> None:
        self._lock = Lock()
        self._faults: list[Fault] = []
        self._shifts: list[tuple[str, int]] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._faults.append(fault)

    def add_shift(self, entity: str, after_page: int) -> None:
        with self._lock:
            self._shifts.append((entity, after_page))

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()
            self._shifts.clear()

    def take(self, entity: str, page: object) -> Fault | None:
        """The first fault that is due for this request."""
        with self._lock:
            for fault in self._faults:
                matches = fault.entity in (None, entity) and fault.page in (None, page)
                if not matches or fault.times == 0:
                    continue
                if fault.after:
                    fault.after -= 1
                    continue
                if fault.times is not None:
                    fault.times -= 1
                return fault
            return None

    def take_shift(self, entity: str, page: int) -> bool:
        with self._lock:
            due = (entity, page) in self._shifts
            if due:
                self._shifts.remove((entity, page))
            return due
