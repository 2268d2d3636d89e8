"""The ways in which the real service might behave, where nobody knows which is true."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(slots=True)
class Behaviour:
    success_code: int = 0
    # None gives each endpoint its own key.
    list_key: str | None = None
    max_limit: int = 100
    window_start_included: bool = True
    window_end_included: bool = False
    # "other" compares the window with when a record was opened, not when it was paid.
    window: Literal["own", "ignored", "other"] = "own"
    newest_first: bool = False
    tickets_failing: bool = False
    ticket_nested: bool = True
    latency: float = 0.0
    token_expired: bool = False
    # With 200, the refusal is only in the body's code.
    expired_status: int = 401
    paths: dict[str, str] = field(default_factory=dict)
    renamed_fields: dict[str, dict[str, str]] = field(default_factory=dict)
    recoded: dict[tuple[str, str], dict[Any, Any]] = field(default_factory=dict)
