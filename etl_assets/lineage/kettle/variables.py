"""Kettle's variables, and the .properties files that give them values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from etl_assets.lineage.scan_files import Element, read_text, text
from etl_assets.lineage.scan_secrets import SECRET_NAME
from etl_assets.lineage.sql.holes import hole

Variables: TypeAlias = Mapping[str, str]

REFERENCE = re.compile(r"\$\{([^${}\n]{1,200})\}|%%([\w.-]{1,200})%%")
PROPERTY = re.compile(r"^[ \t]*([^#!\s=:][^\s=:]*)[ \t]*[=: ][ \t]*(.*)$", re.M)
FOLDER_VARIABLES = tuple(
    f"Internal.{name}.Directory"
    for name in ("Entry.Current", "Job.Filename", "Transformation.Filename")
)
MAX_NESTING = 5
MAX_VALUE_LENGTH = 100_000


def substituted(template: str, variables: Variables) -> str:
    """A variable with no value becomes a hole. So does a secret, which is then never copied."""

    def value(reference: re.Match[str], nesting: int) -> str:
        name = reference[1] or reference[2]
        found = variables.get(name)
        if found is None or found.startswith("Encrypted ") or SECRET_NAME.search(name):
            return hole(name)
        if name not in expanded:
            expanded[name] = hole(name)  # For a variable that refers to itself.
            if nesting < MAX_NESTING:
                found = REFERENCE.sub(lambda inner: value(inner, nesting + 1), found)
                expanded[name] = found if len(found) <= MAX_VALUE_LENGTH else hole(name)
        return expanded[name]

    expanded: dict[str, str] = {}
    return REFERENCE.sub(lambda reference: value(reference, 0), template)


def declared_parameters(root: Element) -> dict[str, str]:
    nodes = (*root.findall("info/parameters/parameter"), *root.findall("parameters/parameter"))
    return {text(each, "name"): text(each, "default_value") for each in nodes}


def read_properties(path: Path) -> dict[str, str]:
    content = re.sub(r"(?<!\\)\\\n[ \t]*", "", read_text(path))
    return {name: _unescaped(value.strip()) for name, value in PROPERTY.findall(content)}


def _unescaped(value: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else escape[2]

    # Java writes a character beyond the first plane as two escapes.
    halves = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", character, value)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
