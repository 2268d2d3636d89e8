"""One reading of a transformation or a job, with the variables and rows that its caller gave."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from etl_assets.lineage.kettle.connections import connection_from
from etl_assets.lineage.kettle.surroundings import Surroundings, connections_in
from etl_assets.lineage.kettle.variables import Variables, substituted
from etl_assets.lineage.rows import Rows
from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import Element, text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.sql.holes import has_hole, hole
from etl_assets.lineage.sql.session import Session


@dataclass(frozen=True)
class Handover:
    """What passes into a file, or back out of it.

    `result` is Kettle's result rows. `streams` are the rows of a mapping, by the name of its input
    or output step, where an empty name means any. `variables` are those passed down, or newly set.
    """

    variables: tuple[tuple[str, str], ...] = ()
    result: Rows | None = None
    streams: tuple[tuple[str, Rows], ...] = ()


class Caller(Protocol):
    def find(self, run: "Run", node: Element, suffix: str) -> Path | None: ...

    def named(self, run: "Run", template: str) -> Path | None: ...

    def read(self, path: Path, given: Handover) -> Handover | None: ...


@dataclass
class Run:
    root: Element
    findings: Findings
    surroundings: Surroundings
    variables: dict[str, str]
    overrides: Variables
    given: Handover
    caller: Caller
    result: Rows | None = None
    streams: dict[str, Rows] = field(default_factory=dict)
    exported: dict[str, str] = field(default_factory=dict)
    _sessions: dict[str, Session] = field(default_factory=dict)

    def fill(self, template: str) -> str:
        # The command line can also say what a variable is set to at run time.
        told = {
            name: value for name, value in self.overrides.items() if has_hole(self.variables[name])
        }
        return substituted(template, self.variables | told)

    def session(self, node: Element) -> Session:
        """For the connection that a step or an entry names."""
        name = self.fill(text(node, "connection"))
        if name not in self._sessions:
            defined = connections_in(self.root) | self.surroundings.connections
            if (found := defined.get(name.lower())) is None:
                self.findings.note(f"the connection {name or '(none)'} is not defined")
                connection = Connection(name)
            else:
                connection = connection_from(found, self.surroundings.jndi, self.fill)
            self._sessions[name] = Session(self.findings, connection)
        return self._sessions[name]

    def call(
        self,
        node: Element,
        suffix: str,
        result: Rows | None = None,
        streams: Mapping[str, Rows] | None = None,
    ) -> Handover | None:
        """Reads the file that a step or an entry runs. None if that cannot be done."""
        if not (path := self.caller.find(self, node, suffix)):
            return None
        self.findings.calls.append(path)
        variables = tuple(sorted(self._passed(node).items()))
        return self.caller.read(path, Handover(variables, result, tuple((streams or {}).items())))

    def export(self, variables: Variables) -> None:
        self.variables |= variables
        self.exported |= variables

    def _passed(self, node: Element) -> dict[str, str]:
        inherits = node.findtext(".//inherit_all_vars") != "N"
        passed = dict(self.variables) if inherits else {}
        for each in (*node.findall("parameters/parameter"), *node.iter("variablemapping")):
            name = text(each, "name") or text(each, "variable")
            if text(each, "stream_name") or text(each, "field"):
                passed[name] = hole(name)
            elif value := text(each, "value") or text(each, "input"):
                passed[name] = self.fill(value)
        return passed

    def handover(self) -> Handover:
        return Handover(tuple(self.exported.items()), self.result, tuple(self.streams.items()))
