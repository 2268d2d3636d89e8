"""What the doctor found. These values, encoded as they are, are its JSON document."""

from dataclasses import dataclass, field
from typing import Literal

# A problem makes figures wrong or absent. A warning may. A note needs nothing done.
Severity = Literal["problem", "warning", "note"]
# Stands in a line for what only a person can find out.
BLANK = "..."


@dataclass(frozen=True)
class Fix:
    """Lines to write in a file. `before` makes the file, and `after` puts it into effect."""

    file: str
    lines: list[str]
    before: str | None
    after: str
    # The TOML key whose line is to be replaced, or added if there is none. CSV rows are appended.
    key: str | None = None
    # What may stand for the blank in a row.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding:
    severity: Severity
    kind: str
    message: str
    table: str | None = None
    field: str | None = None
    candidates: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    fix: Fix | None = None


@dataclass(frozen=True)
class CodeUse:
    """How much one value of a mapped field is used, and for what amounts."""

    field: str
    value: int | str | None
    meaning: str | None
    count: int
    average_amounts: dict[str, str]


@dataclass
class Endpoint:
    """What one endpoint was seen to do. None is "not found out"."""

    table: str
    path: str
    answers: bool = False
    success_code: str | None = None
    list_key: str | None = None
    has_total: bool | None = None
    limit_clamped_to: int | None = None
    window: Literal["honoured", "ignored"] | None = None
    # Several fields, if they hold the same time in the record that was tried.
    window_fields: list[str] = field(default_factory=list)
    sampled: int = 0
    absent_fields: list[str] = field(default_factory=list)
    undeclared_fields: list[str] = field(default_factory=list)
    new_fields: list[str] = field(default_factory=list)
    codes: list[CodeUse] = field(default_factory=list)


@dataclass
class Report:
    # A line each on the settings, the database, the token and the halls.
    summary: dict[str, str] = field(default_factory=dict)
    endpoints: list[Endpoint] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    requests: int = 0

    def of(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]
