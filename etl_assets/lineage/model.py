"""The values that lineage is made of, whichever tool it was read from."""

from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    TABLE = "table"
    ENDPOINT = "endpoint"
    FILE = "file"
    REPORT = "report"
    ROUTINE = "routine"  # A stored procedure or a table function, whose body is not at hand.


class Role(StrEnum):
    """What a source does for its target."""

    VALUE = "value"
    FILTER = "filter"
    JOIN = "join"
    GROUP = "group"
    ORDER = "order"


@dataclass(frozen=True, order=True, slots=True)
class Dataset:
    """Names of tables, schemas and databases are in lower case, and empty where not known."""

    name: str
    schema: str = ""
    database: str = ""
    kind: Kind = Kind.TABLE

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@dataclass(frozen=True, order=True, slots=True)
class Column:
    name: str
    type: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Edge:
    """With neither column, one dataset feeds another.

    With only `source_column`, that column decides the target's rows, as `role` says. With only
    `target_column`, the value comes from the source's rows and from no column, as in `count(*)`.
    """

    source: Dataset
    target: Dataset
    job: str
    source_column: Column | None = None
    target_column: Column | None = None
    role: Role = Role.VALUE
    rule: str = ""
    manual: bool = False


@dataclass(frozen=True, slots=True)
class Constant:
    """A column that is written from no dataset: a literal, a parameter, a clock or a sequence."""

    target: Dataset
    column: Column
    job: str
    rule: str = ""


@dataclass(frozen=True, order=True, slots=True)
class Unresolved:
    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}" if self.place else self.reason


class JobKind(StrEnum):
    ASSET = "asset"
    KETTLE_JOB = "kettle job"
    KETTLE_TRANSFORMATION = "kettle transformation"
    REPORT = "report"
    SQL_SCRIPT = "sql script"


@dataclass(frozen=True, slots=True)
class Job:
    """The `id` of a scanned file is its absolute path. `Edge.job` and `calls` hold ids.

    `name` is what the job's own tool calls it in its logs. `calls` is in running order.
    """

    id: str
    name: str
    kind: JobKind
    reads: tuple[Dataset, ...] = ()
    writes: tuple[Dataset, ...] = ()
    edges: tuple[Edge, ...] = ()
    constants: tuple[Constant, ...] = ()
    calls: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()
    # Pairs of a connection's name or address, and the database that it stands for.
    connections: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Scan:
    """One job for each file, even for one that could not be read."""

    jobs: tuple[Job, ...] = ()
