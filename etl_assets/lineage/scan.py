"""Finds the Kettle, FineReport and SQL files under some paths, and reads each into a job."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.lineage.finereport.report import read_report
from etl_assets.lineage.kettle.reader import KettleReader
from etl_assets.lineage.kettle.variables import Variables, substituted
from etl_assets.lineage.model import JobKind, Scan
from etl_assets.lineage.scan_databases import Connection, Databases
from etl_assets.lineage.scan_files import UnreadableError, read_text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.sql.session import Session

KINDS = {
    ".ktr": JobKind.KETTLE_TRANSFORMATION,
    ".kjb": JobKind.KETTLE_JOB,
    ".cpt": JobKind.REPORT,
    ".frm": JobKind.REPORT,
    ".sql": JobKind.SQL_SCRIPT,
    ".hql": JobKind.SQL_SCRIPT,
}
KETTLE_KINDS = (JobKind.KETTLE_TRANSFORMATION, JobKind.KETTLE_JOB)


def find_files(paths: Iterable[Path]) -> dict[Path, Path]:
    """Maps the real path of each file to the path by which it was reached."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        if not path.is_dir() and path.suffix.lower() not in KINDS:
            raise UsageError(f"{path} cannot be scanned. The kinds are {', '.join(KINDS)}.")
        for file in _files_in(path) if path.is_dir() else [path]:
            real = Path(os.path.realpath(file))
            found.setdefault(real if real.suffix.lower() in KINDS else file.absolute(), file)
    return found


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in KINDS)


def scan_files(
    files: Iterable[Path], databases: Databases, variables: Variables, script_database: str = ""
) -> Scan:
    """`files` are absolute. The Kettle files that they run are read too, and listed after them."""
    found: dict[Path, Findings] = {}

    def findings_of(path: Path) -> Findings:
        if path not in found:
            kind = KINDS.get(path.suffix.lower(), JobKind.KETTLE_TRANSFORMATION)
            found[path] = Findings(path, kind, databases)
        return found[path]

    kettle_files = []
    for path in files:
        # Archives from Chinese Windows unpack to names in GBK, which JSON cannot hold.
        findings = findings_of(Path(os.fsencode(path).decode(errors="backslashreplace")))
        with findings.guarded():
            if findings.path != path:
                raise UnreadableError("its path is not in UTF-8; rename it, as convmv does")
            if findings.kind in KETTLE_KINDS:
                kettle_files.append(findings.path)
            elif findings.kind is JobKind.REPORT:
                read_report(findings)
            else:
                sql = substituted(read_text(findings.path), variables)
                Session(findings, Connection(script_database)).run(sql)
    KettleReader(kettle_files, findings_of, variables).read_all()
    return Scan(tuple(findings.job() for findings in found.values()))
