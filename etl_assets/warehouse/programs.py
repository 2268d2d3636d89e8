"""Finds PostgreSQL's programs, of which a machine may have several versions."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from etl_assets.errors import EtlError


def find_program(name: str, major: int | None = None) -> str:
    """Given a server's major version, that version's program or else the nearest later one."""
    # Debian keeps the server off PATH; `make install` may have put one beside the interpreter.
    debian = sorted(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin"), reverse=True)
    folders = [Path(sys.prefix, "postgres", "bin"), *map(Path, os.get_exec_path()), *debian]
    later: dict[int, str] = {}
    for program in filter(None, (shutil.which(name, path=folder) for folder in folders)):
        if major is None or (version := _major_version(program)) == major:
            return program
        if version > major:
            later.setdefault(version, program)
    if later:
        return later[min(later)]
    if major:
        raise EtlError(
            f"The database is PostgreSQL {major}, and no {name} of that version was found. "
            f"Install PostgreSQL {major}'s programs, or put their folder on PATH."
        )
    raise EtlError(
        f"PostgreSQL's {name} was not found. Install PostgreSQL 15 or later "
        "(`make install` does), or set PG_DSN to an existing server."
    )


def _major_version(program: str) -> int:
    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"\(PostgreSQL\) (\d+)", said)
    return int(found[1]) if found else 0
