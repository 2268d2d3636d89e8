"""The rows of a report's datasets, over every branch of the formulas in their SQL."""

from collections.abc import Sequence
from dataclasses import replace

from etl_assets.lineage.finereport.formulas import MAX_TEXTS, template_slots
from etl_assets.lineage.model import Dataset, Kind
from etl_assets.lineage.rows import Field, Origin, Rows, stacked, unknown_rows
from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import Element, text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.scan_secrets import without_login
from etl_assets.lineage.sql.names import dataset_named
from etl_assets.lineage.sql.session import Script, Session

# Branches that add nothing to a query, or that switch a part of it off.
IDLE = ("", "--", "#", "/*", "*/")


def cdata(node: Element, path: str) -> str:
    """FineReport stores `]` as `]A`, so that no text can end a CDATA section."""
    return text(node, path).replace("]A", "]")


def class_of(node: Element) -> str:
    return node.get("class", "").rpartition(".")[2]


class Datasets:
    def __init__(self, root: Element, findings: Findings) -> None:
        self._findings = findings
        self._nodes = {
            node.get("name", "").lower(): node for node in root.findall("TableDataMap/TableData")
        }
        self._rows: dict[str, Rows] = {}
        # All that the report queries, even where no cell shows it.
        self.consulted = Rows()

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._nodes

    def read_all(self) -> None:
        for name in self._nodes:
            self.named(name)

    def named(self, name: str) -> Rows:
        key = name.lower()
        if key not in self._rows:
            place, self._findings.place = self._findings.place, f"dataset {name}"
            self._rows[key] = unknown_rows(f"the dataset {name} is built from itself")
            if key in self._nodes:
                self._rows[key] = self.defined(self._nodes[key])
            else:
                self._rows[key] = self._unknown("it is not in the file, and may be on the server")
            self._findings.place = place
        return self._rows[key]

    def defined(self, node: Element) -> Rows:
        match class_of(node):
            case "NameTableData":
                return self.named(cdata(node, "Name"))
            case "DBTableData":
                return self.queried(connection_of(node), template_slots(cdata(node, "Query")))
            case "RecursionTableData":
                return self.named(cdata(node, "originalTableDataName"))
            case "ConditionTableData" if choices := node.findall("TDName"):
                return stacked([self.named(cdata(each, ".")) for each in choices])
            case "EmbeddedTableData":
                names = cdata(node, "ColumnNames").lower().split(",,.,,")
                return Rows(tuple(Field(name, Origin(rule="embedded dataset")) for name in names))
            case "StoreProcedure" if name := cdata(node, "Query"):
                return self.table(
                    connection_of(node), replace(dataset_named(name), kind=Kind.ROUTINE)
                )
            case "ExcelTableData" | "TextTableData" | "XMLTableData" if file := _file_of(node):
                return self._noted(
                    self._findings.read(Dataset(without_login(file), kind=Kind.FILE))
                )
        return self._unknown(f"datasets of the class {class_of(node)} are not traced")

    def table(self, connection: Connection, name: Dataset) -> Rows:
        table = self._findings.locate(name, connection)
        return self._noted(self._findings.read(table)) if table else unknown_rows("unknown table")

    def queried(self, connection: Connection, slots: Sequence[Sequence[str]]) -> Rows:
        """Takes every branch at least once: many together if that parses, or else one by one."""
        session = Session(self._findings, connection)
        if sum(len(slot) - 1 for slot in slots) > 4 * MAX_TEXTS or any(
            len(slot) > MAX_TEXTS for slot in slots
        ):
            return self._unknown("its formulas have too many branches")
        choices = [[each for each in slot if each.strip() not in IDLE] or slot for slot in slots]
        results: list[Rows] = []
        for turn in range(max(map(len, choices))):
            chosen = [each[min(turn, len(each) - 1)] for each in choices]
            parsed = session.parse("".join(chosen))
            if not parsed.is_readable and (apart := _readable_apart(session, slots, chosen)):
                if not all(each.is_readable for each in apart):
                    self._findings.note("one branch of a formula gives SQL that cannot be parsed")
                results += (session.follow(each) for each in apart if each.is_readable)
            else:
                results.append(session.follow(parsed))
        return self._noted(stacked(results))

    def _noted(self, rows: Rows) -> Rows:
        self.consulted = self.consulted.consulting(rows)
        return rows

    def _unknown(self, reason: str) -> Rows:
        self._findings.note(reason)
        return Rows(unlisted=unknown_rows(f"{self._findings.place} is not traced").unlisted)


def _readable_apart(
    session: Session, slots: Sequence[Sequence[str]], chosen: Sequence[str]
) -> list[Script]:
    """Each chosen branch with the least of the others. Empty if none of these parses."""
    least = [min(slot, key=len) for slot in slots]
    texts = (
        "".join([*least[:at], branch, *least[at + 1 :]])
        for at, branch in enumerate(chosen)
        if branch != least[at]
    )
    scripts = [session.parse(sql) for sql in texts]
    if not any(script.is_readable for script in scripts):
        scripts.append(session.parse("".join(least)))
    return scripts if any(script.is_readable for script in scripts) else []


def connection_of(node: Element) -> Connection:
    return Connection(cdata(node, "Connection/DatabaseName"))


def _file_of(node: Element) -> str:
    named = (each.get("filePath") or (each.tag == "FilePath" and each.text) for each in node.iter())
    return next((name.strip() for name in named if name), "")
