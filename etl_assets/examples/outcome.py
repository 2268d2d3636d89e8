"""What `etl test` finds."""

from dataclasses import dataclass, field
from typing import Literal, Self

# `untried`: the trap could not have failed, and the one line of `details` says why.
Status = Literal["passed", "failed", "untried"]


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    details: list[str] = field(default_factory=list)
    # The example's file and line, or else whose rows a trap failed on.
    place: str | None = None

    @classmethod
    def of(cls, name: str, problems: list[str], place: str | None = None) -> Self:
        return cls(name, "failed" if problems else "passed", problems, place)


@dataclass(frozen=True)
class TableResult:
    table: str
    examples: list[Outcome]
    traps: list[Outcome]
    # Why the traps had none of the warehouse's rows. None if they had.
    no_sample: str | None

    def having(self, status: Status) -> list[Outcome]:
        return [it for it in (*self.examples, *self.traps) if it.status == status]
