"""The user's table files, taken as bytes so that a broken one is kept like any other."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.tables.catalog import USER_FOLDERS

# Nothing else is taken: ETL_TABLES_DIR may well be the folder that holds `.env`.
TABLE_FILE = re.compile(rf"\A({'|'.join(USER_FOLDERS)})/[^./][^/]*\.(toml|sql|py)\Z")


def read_table_files(folder: Path | None) -> dict[str, bytes]:
    if folder is None:
        return {}
    if not folder.is_dir():
        raise UsageError(f"Bad setting ETL_TABLES_DIR: {folder} is not a folder")
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.glob("*/*"))}
    return {name: path.read_bytes() for name, path in paths.items() if TABLE_FILE.match(name)}


@contextmanager
def placing_table_files(folder: Path | None, files: Mapping[str, bytes]) -> Iterator[list[str]]:
    """Adds the files that are lacking, and takes them away if the block fails. Yields warnings."""
    if folder is None:
        if files:
            raise UsageError(
                f"The backup has table files of your own, such as {min(files)}. "
                "Set ETL_TABLES_DIR to the folder that is to hold them."
            )
        yield []
        return
    warnings = []
    with ExitStack() as undo:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            own = folder / name
            target = next(it for it in _places(own) if _is_free_for(it, content))
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                undo.callback(target.unlink, missing_ok=True)
                target.write_bytes(content)
            if target != own:
                warnings.append(f"{own} differs from the backup's, and stays in use. See {target}.")
        yield warnings
        undo.pop_all()


def _places(own: Path) -> Iterator[Path]:
    """Its own, then others that define no table."""
    yield own
    for number in count(1):
        yield own.with_name(f"{own.name}.restored-{number}")


def _is_free_for(path: Path, content: bytes) -> bool:
    if not path.exists():
        # The same table may since have been rewritten in another language.
        rivals = (path.with_suffix(suffix) for suffix in (".toml", ".sql", ".py"))
        return path.suffix.startswith(".restored") or not any(it.exists() for it in rivals)
    return path.read_bytes() == content
