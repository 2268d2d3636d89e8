"""The files that Kettle keeps beside jobs: its variables, JNDI names and shared connections."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from etl_assets.lineage.kettle.variables import read_properties
from etl_assets.lineage.scan_files import Element, UnreadableError, read_xml, text

Value = TypeVar("Value")


@dataclass(frozen=True)
class Surroundings:
    variables: dict[str, str] = field(default_factory=dict)
    jndi: dict[str, str] = field(default_factory=dict)
    connections: dict[str, Element] = field(default_factory=dict)
    problems: tuple[str, ...] = ()

    def within(self, folder: Path) -> "Surroundings":
        """These, overridden by the files of a folder further down."""
        problems = list(self.problems)

        def found(
            read: Callable[[Path], dict[str, Value]], name: str, home: str
        ) -> dict[str, Value]:
            for path in (folder / name, folder / home / name):
                try:
                    with suppress(PermissionError):
                        if path.is_file():
                            return read(path)
                except UnreadableError as error:
                    problems.append(f"{path} cannot be read: {error}")
            return {}

        return Surroundings(
            self.variables | found(read_properties, "kettle.properties", ".kettle"),
            self.jndi | found(read_properties, "jdbc.properties", "simple-jndi"),
            self.connections | found(_read_shared, "shared.xml", ".kettle"),
            tuple(problems),
        )


def connections_in(root: Element) -> dict[str, Element]:
    return {text(each, "name").lower(): each for each in root.findall("connection")}


def _read_shared(path: Path) -> dict[str, Element]:
    return connections_in(read_xml(path, "sharedobjects"))
