"""Reads Kettle files as they would run: each with the variables and rows of those that call it."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from etl_assets.lineage.kettle.job import read_job
from etl_assets.lineage.kettle.run import Handover, Run
from etl_assets.lineage.kettle.surroundings import Surroundings
from etl_assets.lineage.kettle.transformation import read_transformation
from etl_assets.lineage.kettle.variables import FOLDER_VARIABLES, Variables, declared_parameters
from etl_assets.lineage.scan_files import Element, UnreadableError, read_xml, text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.scan_secrets import without_login
from etl_assets.lineage.sql.holes import has_hole

MAX_READINGS = 200
CALLED_NAMES = ("filename", "transname", "trans_name", "jobname", "job_name")


class KettleReader:
    """`overrides` are the variables from the command line, which beat those in any file."""

    def __init__(
        self, files: Sequence[Path], findings_of: Callable[[Path], Findings], overrides: Variables
    ) -> None:
        self._files, self._findings_of, self._overrides = files, findings_of, overrides
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            self._by_name[path.name.lower()].append(path)
        self._surroundings: dict[Path, Surroundings] = {}
        self._done: dict[tuple[Path, Handover], Handover | None] = {}
        self._readings: Counter[Path] = Counter()
        self._open: set[Path] = set()

    def read_all(self) -> None:
        """A file is read by itself only if no other runs it, so callers must come first."""
        called = {
            name for path in self._files for name in _called_stems(path) - {path.stem.lower()}
        }
        for path in sorted(
            self._files, key=lambda path: (path.stem.lower() in called, path.suffix)
        ):
            if not self._readings[path]:
                self.read(path, Handover())

    def read(self, path: Path, given: Handover) -> Handover | None:
        if (path, given) in self._done or path in self._open:
            return self._done.get((path, given))
        findings, back = self._findings_of(path), None
        findings.place = ""
        self._readings[path] += 1
        if self._readings[path] > MAX_READINGS:
            findings.note(f"it is called in more than {MAX_READINGS} ways; the rest are not traced")
            return None
        self._open.add(path)
        with findings.guarded():
            run = self._begin(findings, given)
            (read_job if run.root.tag == "job" else read_transformation)(run)
            back = run.handover()
        self._open.remove(path)
        self._done[path, given] = back
        return back

    def _begin(self, findings: Findings, given: Handover) -> Run:
        root = read_xml(findings.path, "transformation", "job")
        around = self._around(findings.path.parent)
        for problem in around.problems:
            findings.note(problem)
        parameters = declared_parameters(root)
        findings.name = text(root, "info/name") or text(root, "name") or findings.name
        findings.parameters += parameters
        variables = {
            **around.variables,
            **{name: default for name, default in parameters.items() if default},
            **self._overrides,
            **dict(given.variables),
            **dict.fromkeys(FOLDER_VARIABLES, str(findings.path.parent)),
        }
        return Run(root, findings, around, variables, self._overrides, given, self)

    def _around(self, folder: Path) -> Surroundings:
        if folder not in self._surroundings:
            above = Surroundings() if folder == folder.parent else self._around(folder.parent)
            self._surroundings[folder] = above.within(folder)
        return self._surroundings[folder]

    def find(self, run: Run, node: Element, suffix: str) -> Path | None:
        """The file that a step or an entry runs, by its path or by its name in a repository."""
        file, *names = (text(node, tag) for tag in CALLED_NAMES)
        name = next(filter(None, names), "")
        if name and (not file or text(node, "specification_method").startswith("rep")):
            folder = text(node, "directory") or text(node, "directory_path")
            file = f"{folder}/{name}"
        if not file:
            run.findings.note("it names no file, and a repository's ids cannot be looked up")
            return None
        return self.named(run, file if run.fill(file).lower().endswith(suffix) else file + suffix)

    def named(self, run: Run, template: str) -> Path | None:
        name = run.fill(template).replace("\\", "/")
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        path = run.findings.path.parent / name
        # A path that starts with two slashes is on another machine.
        if not has_hole(name) and not name.startswith("//") and os.path.isfile(path):  # noqa: PTH113
            return path.resolve()
        shown = without_login(name)
        is_foreign = has_hole(name) or not any(each in template for each in FOLDER_VARIABLES)
        if is_foreign and (moved := self._moved(PurePosixPath(name.lower()).parts)):
            run.findings.note(
                f"{shown} is not there; {moved}, whose path ends alike, is read instead"
            )
            return moved
        run.findings.note(f"the file {shown} is not found")
        return None

    def _moved(self, parts: tuple[str, ...]) -> Path | None:
        """Paths name their author's disk. The one scanned file that ends most like it is meant."""
        candidates = self._by_name.get(parts[-1], []) if parts else []
        for length in range(1, len(parts) + 1):
            ending = "/".join(parts[-length:])
            candidates = [
                each for each in candidates if each.as_posix().lower().endswith(f"/{ending}")
            ]
            if len(candidates) == 1:
                return candidates[0]
        return None


def _called_stems(path: Path) -> set[str]:
    try:
        root = read_xml(path, "transformation", "job")
    except UnreadableError:
        return set()
    nodes = (*root.findall("step"), *root.findall("entries/entry"))
    names = (text(node, tag).replace("\\", "/") for node in nodes for tag in CALLED_NAMES)
    return {PurePosixPath(name.lower()).stem for name in names if name}
