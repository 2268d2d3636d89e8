"""What is known about the databases that scanned files use: which are one, and their columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from etl_assets.lineage.model import Column, Dataset


@dataclass(frozen=True)
class Connection:
    """`host` and `database` are empty where only the name is known."""

    name: str = ""
    host: str = ""
    database: str = ""
    dialect: str | None = None

    @property
    def address(self) -> str:
        return (f"{self.host}/{self.database}" if self.host else self.name).lower()


class Catalogue:
    """`beneath` is asked about the tables for which no single layout is listed."""

    def __init__(
        self,
        tables: Mapping[Dataset, Sequence[Column]],
        beneath: Callable[[Dataset], Sequence[Column] | None] = lambda _: None,
    ) -> None:
        self.tables, self._beneath = tables, beneath
        self._named: dict[str, list[Dataset]] = defaultdict(list)
        for table in tables:
            self._named[table.name].append(table)

    def columns(self, table: Dataset) -> Sequence[Column] | None:
        """None unless exactly one layout fits. A part that either name lacks fits anything."""
        if table in self.tables:
            return self.tables[table]
        databases = ("", table.database, table.database.rpartition("/")[2])
        fitting = [
            listed
            for listed in self._named.get(table.name, ())
            if not table.schema or listed.schema in ("", table.schema)
            if not table.database or listed.database in databases
        ]
        usual = [listed for listed in fitting if listed.schema in default_schemas(table)]
        layouts = {tuple(self.tables[listed]) for listed in usual or fitting}
        return layouts.pop() if len(layouts) == 1 else self._beneath(table)


def default_schemas(table: Dataset) -> tuple[str, ...]:
    """Where a table with no schema may be. In MySQL and Hive, the database is a schema."""
    return () if table.schema else ("dbo", "public", table.database.rpartition("/")[2])


@dataclass(frozen=True)
class Databases:
    """`aliases` maps the name or address of a connection to the name of its database."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    catalogue: Catalogue = field(default_factory=lambda: Catalogue({}))
    dialect: str | None = None

    def locate(self, table: Dataset, connection: Connection) -> Dataset:
        if table.database not in ("", connection.database.lower()):
            connection = Connection(table.database, connection.host, table.database)
        names = (connection.name.lower(), connection.address)
        declared = next((self.aliases[name] for name in names if name in self.aliases), None)
        return replace(table, database=declared or connection.address)


def aliases_of(groups: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each group is one database, called by its last name. Groups that share a name are one."""
    aliases: dict[str, str] = {}
    for group in groups:
        names = [name.lower() for name in group]
        chosen = aliases.get(names[-1], names[-1])
        joined = {aliases.get(name) for name in names}
        aliases = {name: chosen if old in joined else old for name, old in aliases.items()}
        aliases |= dict.fromkeys(names, chosen)
    return aliases
