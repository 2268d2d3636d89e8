"""Reads a scanned file as text or XML, and never anything that the file points to."""

from pathlib import Path
from typing import TypeAlias

from lxml import etree

from etl_assets.files.text import decoded

MAX_FILE_BYTES = 20_000_000

Element: TypeAlias = etree._Element


class UnreadableError(Exception):
    """Its message quotes nothing from the file."""


def read_text(path: Path) -> str:
    try:
        if not path.is_file():
            raise UnreadableError("it is not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
        content = decoded(path.read_bytes())
    except OSError as error:
        raise UnreadableError(error.strerror) from None
    if content is None:
        raise UnreadableError("it is not text in UTF-8, UTF-16 or GB18030")
    return content.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def read_xml(path: Path, *roots: str) -> Element:
    # The declared encoding is overruled: editors change a file's encoding and leave that line.
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True
    )
    try:
        root = etree.fromstring(read_text(path).lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"it is not well-formed XML, at line {error.lineno}") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise UnreadableError("it uses XML entities of its own, which are never expanded")
    if root.tag not in roots:
        raise UnreadableError(f"its root element is not {' or '.join(roots)}")
    return root


def text(node: Element, path: str) -> str:
    return (node.findtext(path) or "").strip()


def texts(node: Element, path: str) -> list[str]:
    """Those that are not empty."""
    return [found for each in node.findall(path) if (found := (each.text or "").strip())]
