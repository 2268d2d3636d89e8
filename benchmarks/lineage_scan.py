"""Scores the scanner against labelled files, and times it on a thousand.

    python benchmarks/lineage_scan.py FOLDER

FOLDER/expected.json maps a relative path to its `reads`, `writes` and, if labelled, `columns`.
Names are compared without their schemas.
"""

import json
import shutil
import time
from collections import Counter
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from etl_assets.lineage.model import Scan
from etl_assets.lineage.scan import find_files, scan_files
from etl_assets.lineage.scan_databases import Databases
from etl_assets.lineage.scan_store import save_scan
from etl_assets.lineage.scan_summary import summarise


def scanned(folder: Path) -> Scan:
    return scan_files(find_files([folder]), Databases(), {})


def tail(name: str, parts: int) -> str:
    return ".".join(name.lower().split(".")[-parts:])


def links(labels: dict[str, list[str]], measure: str) -> set[str]:
    if measure == "columns":
        return {" -> ".join(tail(end, 2) for end in pair) for pair in labels["columns"]}
    return {f"{verb} {tail(name, 1)}" for verb in ("reads", "writes") for name in labels[verb]}


def score(folder: Path) -> None:
    expected = json.loads((folder / "expected.json").read_bytes())
    jobs = {Path(job.id): job for job in scanned(folder).jobs}
    for measure in ("tables", "columns"):
        counts: Counter[str] = Counter()
        for name, labels in expected.items():
            if measure == "columns" and "columns" not in labels:
                continue
            found = links(vars(summarise(jobs[(folder / name).resolve()], name)), measure)
            wanted = links(labels, measure)
            counts.update(right=len(found & wanted), found=len(found), wanted=len(wanted))
            for link in sorted(found ^ wanted):
                print(f"{'extra' if link in found else 'missed'}: {link} in {name}")
        print(
            f"{measure}: precision {counts['right']}/{counts['found']}, "
            f"recall {counts['right']}/{counts['wanted']}"
        )


def time_copies(folder: Path, files: int) -> None:
    with TemporaryDirectory() as scratch:
        copies = Path(scratch, "copies")
        for number in range(ceil(files / len(find_files([folder])))):
            shutil.copytree(folder, copies / str(number))
        start = time.process_time()
        scan = scanned(copies)
        save_scan(Path(scratch), [copies], scan)
        print(f"{len(scan.jobs):,} files: {time.process_time() - start:.1f} s of CPU")


def main(folder: Path, files: int = 1000) -> None:
    score(folder)
    if files:
        time_copies(folder, files)


if __name__ == "__main__":
    typer.run(main)
