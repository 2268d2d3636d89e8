"""Folders on disk and inside zips, read alike and within limits. Nothing is unpacked to disk."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from etl_assets.errors import EtlError

LARGEST_FILE = 256 * 2**20
LARGEST_UNPACKED = 20 * 2**30
DEEPEST_FOLDER = 32
DEEPEST_ZIP = 3
# The standard library bounds the memory that unpacking takes only for these.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
ENCRYPTED = 0x1
LITTER = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information")


class BadFileError(EtlError):
    """The message follows the name of the file."""


class Folder(Protocol):
    def label(self, name: str = "") -> str:
        """What to call the folder, or a file in it, in messages and in ODS."""

    def files(self) -> list[str]: ...

    def folders(self) -> list[str]: ...

    def child(self, name: str) -> "Folder": ...

    def read(self, name: str) -> bytes: ...


@dataclass(frozen=True)
class DiskFolder:
    path: Path

    def label(self, name: str = "") -> str:
        # A name copied from another system need not be UTF-8.
        return os.fsencode(os.path.join(self.path, name)).decode(errors="replace").rstrip("/")  # noqa: PTH118

    def files(self) -> list[str]:
        return self._names(of_folders=False)

    def folders(self) -> list[str]:
        return self._names(of_folders=True)

    def child(self, name: str) -> "DiskFolder":
        return DiskFolder(self.path / name)

    def read(self, name: str) -> bytes:
        path = self.path / name
        with _naming_the_cause():
            _check_size(path.stat().st_size)
            if not path.is_file():
                raise BadFileError("is not an ordinary file")
            return path.read_bytes()

    def _names(self, *, of_folders: bool) -> list[str]:
        with _naming_the_cause(), os.scandir(self.path) as entries:
            return sorted(
                entry.name
                for entry in entries
                if entry.is_dir(follow_symlinks=False) == of_folders and not is_litter(entry.name)
            )


@dataclass
class Unpacking:
    """What one zip on disk and the zips inside it come to."""

    size: int = 0


@dataclass
class ZipFolder:
    name: str
    zip_file: zipfile.ZipFile
    depth: int
    unpacking: Unpacking
    members: dict[str, zipfile.ZipInfo] = field(default_factory=dict)
    children: dict[str, "ZipFolder"] = field(default_factory=dict)

    def label(self, name: str = "") -> str:
        return f"{self.name}/{name}".rstrip("/")

    def files(self) -> list[str]:
        return sorted(self.members)

    def folders(self) -> list[str]:
        return sorted(self.children)

    def child(self, name: str) -> "ZipFolder":
        absent = ZipFolder(self.label(name), self.zip_file, self.depth, self.unpacking)
        return self.children.get(name, absent)

    def read(self, name: str) -> bytes:
        member = self.members.get(name)
        if member is None:
            raise BadFileError("is missing")
        _check_size(member.file_size)
        if member.flag_bits & ENCRYPTED or member.compress_type not in ZIP_METHODS:
            raise BadFileError("has a password or an unusual compression. Unpack the zip first")
        try:
            with self.zip_file.open(member) as file:
                return file.read(member.file_size + 1)
        except ZIP_ERRORS as error:
            raise BadFileError(f"is damaged in its zip ({error})") from None

    def add(self, member: zipfile.ZipInfo) -> None:
        # Some Windows tools write backslashes.
        parts = [
            part for part in re.split(r"[/\\]", member.filename) if part not in ("", ".", "..")
        ]
        if not parts or member.filename.endswith(("/", "\\")) or any(map(is_litter, parts)):
            return
        check_depth(len(parts) - 1)
        folder = self
        for part in parts[:-1]:
            folder = folder.children.setdefault(part, folder.child(part))
        if folder.members.setdefault(parts[-1], member) is not member:
            raise BadFileError(f"holds two files called {member.filename}")


@contextmanager
def open_zip(folder: Folder, name: str) -> Iterator[ZipFolder]:
    depth, unpacking = 1, Unpacking()
    if isinstance(folder, ZipFolder):
        depth, unpacking = folder.depth + 1, folder.unpacking
    if depth > DEEPEST_ZIP:
        raise BadFileError(f"is over the limit of {DEEPEST_ZIP} zips inside one another")
    source = folder.path / name if isinstance(folder, DiskFolder) else io.BytesIO(folder.read(name))
    try:
        zip_file = zipfile.ZipFile(source)
    except ZIP_ERRORS as error:
        raise BadFileError(f"cannot be read as a zip ({error})") from None
    with zip_file:
        unpacking.size += sum(member.file_size for member in zip_file.infolist())
        if unpacking.size > LARGEST_UNPACKED:
            raise BadFileError(f"unpacks to more than the limit of {LARGEST_UNPACKED >> 30} GiB")
        root = ZipFolder(folder.label(name), zip_file, depth, unpacking)
        for member in zip_file.infolist():
            root.add(member)
        yield root


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in LITTER


def is_json(name: str) -> bool:
    return name.lower().endswith(".json")


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def check_depth(depth: int) -> None:
    if depth > DEEPEST_FOLDER:
        raise BadFileError(f"is over the limit of {DEEPEST_FOLDER} folders inside one another")


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise BadFileError(f"is over the limit of {LARGEST_FILE >> 20} MiB for one file")


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadFileError("is missing") from None
    except OSError as error:
        raise BadFileError(f"cannot be read: {error.strerror}") from None
