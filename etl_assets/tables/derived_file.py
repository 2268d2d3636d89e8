"""Reads a DWD or DWS table: a TOML header, then a SELECT or a Python function."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from sqlglot import exp

from etl_assets.tables.check_file import Draft, Subject, read_checks
from etl_assets.tables.privacy import require_masking
from etl_assets.tables.select import Select, parse_select
from etl_assets.tables.spec import (
    LOADED_DAYS,
    SCD2_COLUMNS,
    SCD2_VERSION_COLUMNS,
    UPDATED_AT,
    Column,
    Field,
    Layer,
    OdsTable,
    PythonTable,
    Reach,
    SqlTable,
    Table,
)
from etl_assets.tables.table_file import Name, Section, TableFile, TypeName, suggestion

NAMED_REACHES = {
    "day": Reach("days"),
    "month": Reach("month"),
    "later": Reach("later"),
    "all": Reach("all"),
}


class _Header(Section, kw_only=True):
    purpose: str
    key: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1)]
    day: Name | None = None
    grain: Literal["day", "month"] = "day"
    recent_days: Annotated[int, msgspec.Meta(ge=1)] | None = None
    reach: dict[Name, str] = msgspec.field(default_factory=dict)
    checks: dict[Name, Any] = msgspec.field(default_factory=dict)


class _SqlHeader(_Header, kw_only=True):
    kind: Literal["table", "scd2"] = "table"
    source: Name | None = None


class _PythonColumn(Section, kw_only=True):
    type: TypeName
    about: str
    sources: tuple[str, ...] = ()


class _PythonHeader(_Header, kw_only=True):
    queries: dict[Name, str]
    columns: dict[Name, _PythonColumn]


@dataclass(frozen=True)
class Surroundings:
    """What a table's SQL may read."""

    relations: Mapping[str, str]
    sources: Mapping[str, Table]


def read_sql_table(file: TableFile, layer: Layer, around: Surroundings) -> SqlTable:
    comment = re.match(r"\s*/\*(.*?)\*/", file.text, re.DOTALL)
    if not comment:
        raise file.error('begin with a header: /* purpose = "..." and key = ["..."] */')
    header = file.parse_toml(_SqlHeader, *comment.span(1))
    select = parse_select(file, file.text[comment.end() :], file.line_at(comment.end()))
    columns = select.columns()
    is_scd2 = header.kind == "scd2"
    if is_scd2:
        columns = _scd2_columns(file, header, columns)
    return SqlTable(
        **_common(file, layer, header, columns, [select], around),
        query=select.query,
        is_scd2=is_scd2,
        source=header.source,
        left_out=_left_out(select, header.source, columns, around) if header.source else (),
    )


def read_python_table(file: TableFile, layer: Layer, around: Surroundings) -> PythonTable:
    # The header is read without importing the module, so loading the catalogue stays quick.
    docstring = re.match(r'\s*"""(.*?)"""', file.text, re.DOTALL)
    if not docstring:
        raise file.error('begin with a header in a docstring: """purpose = "..." and so on."""')
    header = file.parse_toml(_PythonHeader, *docstring.span(1))
    selects = {
        name: parse_select(file, sql, file.line_at(max(file.text.find(sql), 0)))
        for name, sql in header.queries.items()
    }
    columns = tuple(Column(name, item.type, item.about) for name, item in header.columns.items())
    return PythonTable(
        **_common(file, layer, header, columns, selects.values(), around),
        queries={name: select.query for name, select in selects.items()},
        sources={name: item.sources for name, item in header.columns.items()},
    )


def _common(
    file: TableFile,
    layer: Layer,
    header: _Header,
    columns: tuple[Column, ...],
    selects: Iterable[Select],
    around: Surroundings,
) -> dict[str, Any]:
    types = {column.name: column.type for column in columns}
    for name in header.key:
        if name not in types:
            hint = suggestion(name, list(types))
            raise file.error(f"the key names {name}, which is not a column.{hint}", near="key")
    if header.day and types.get(header.day) != "date":
        raise file.error(f"day must name a column of type date, not {header.day}.", near="day")
    if not header.day and (header.grain == "month" or header.recent_days or header.reach):
        raise file.error("grain, recent_days and reach need a day column.", near="key")
    if header.recent_days and (layer != "dws" or header.grain == "month"):
        raise file.error("recent_days is for daily DWS tables.", near="recent_days")
    if UPDATED_AT.name in types:
        raise file.error(f"{UPDATED_AT.name} is added to every table.", near=UPDATED_AT.name)
    is_scd2 = isinstance(header, _SqlHeader) and header.kind == "scd2"
    relation = f"billiards_{layer}.{file.name}"
    subject = Subject(
        file, relation, list(types), header.key, header.day, is_scd2, around.relations, header.reach
    )
    drafts = read_checks(subject, header.checks)
    selected = _selected(layer, selects, around)
    checked = _checked(file, layer, drafts, around)
    reach = dict.fromkeys(selected | checked, NAMED_REACHES["all"])
    if layer == "dws" and header.day:
        # No figure is built past the last loaded day, so loading a day owes it to every figure.
        selected.add(LOADED_DAYS)
        reach.setdefault(LOADED_DAYS, NAMED_REACHES["day"])
    reach |= _declared_reach(file, header, sorted(reach))
    return {
        "name": file.name,
        "layer": layer,
        "purpose": " ".join(header.purpose.split()),
        "file": file.path,
        "text": file.text,
        "columns": columns,
        "key": header.key,
        "day": header.day,
        "grain": header.grain,
        "recent_days": header.recent_days,
        "inputs": {name: reach[name] for name in sorted(selected | (checked - {file.name}))},
        "checks": tuple(draft.with_reach(reach, file.name, selected) for draft in drafts),
    }


def _selected(layer: Layer, selects: Iterable[Select], around: Surroundings) -> set[str]:
    """The tables that the rows are made from."""
    names = set()
    for select in selects:
        found = list(select.inputs(around.relations))
        require_masking(select, found, around.sources)
        for name, node in found:
            if layer == "dwd" and name.startswith("dws_"):
                raise select.error(node, f"a DWD table cannot read the DWS table {name}.")
            names.add(name)
    return names


def _checked(file: TableFile, layer: Layer, drafts: list[Draft], around: Surroundings) -> set[str]:
    """The tables that the checks read. They are built first, and their changes owe days too."""
    for draft in drafts:
        if draft.select:
            found = list(draft.select.inputs(around.relations))
            require_masking(draft.select, found, around.sources)
        for name in draft.reads:
            if layer == "dwd" and name.startswith("dws_"):
                message = f"a DWD table's check cannot read {name}. Declare it on the DWS table."
                raise file.error(message, line=draft.check.bad_rows.first_line)
    return {name for draft in drafts for name in draft.reads}


def _declared_reach(file: TableFile, header: _Header, read: list[str]) -> dict[str, Reach]:
    inputs = {}
    for name, text in header.reach.items():
        if name not in read:
            hint = suggestion(name, read)
            raise file.error(f"reach names {name}, which the SQL does not read.{hint}", near=name)
        window = re.fullmatch(r"([1-9][0-9]{0,3}) days", text)
        if not window and text not in NAMED_REACHES:
            raise file.error('a reach is "day", "month", "later", "all" or "N days".', near=name)
        inputs[name] = Reach("days", int(window[1]) - 1) if window else NAMED_REACHES[text]
    return inputs


def _scd2_columns(
    file: TableFile, header: _SqlHeader, selected: tuple[Column, ...]
) -> tuple[Column, ...]:
    types = {column.name: column.type for column in selected}
    if not set(SCD2_VERSION_COLUMNS) <= set(types):
        raise file.error(f"an scd2 SELECT returns {', '.join(SCD2_VERSION_COLUMNS)}.", near="kind")
    if header.day or [types.get(name) for name in header.key] != ["bigint"]:
        raise file.error("an scd2 table has one bigint key and no day.", near="key")
    attributes = (column for column in selected if column.name not in SCD2_VERSION_COLUMNS)
    return (*attributes, *SCD2_COLUMNS)


def _left_out(
    select: Select, source_name: str, columns: tuple[Column, ...], around: Surroundings
) -> tuple[Field, ...]:
    source = around.sources.get(source_name)
    inputs = select.inputs(around.relations)
    aliases = {node.alias_or_name for name, node in inputs if name == source_name}
    if not isinstance(source, OdsTable) or not aliases:
        raise select.file.error("source must name an ODS table that the SQL reads.", near="source")
    read = {node.name for node in select.tree.find_all(exp.Column) if node.table in {"", *aliases}}
    taken = read | {column.name for column in columns}
    return tuple(field for field in source.fields if field.name not in taken)
