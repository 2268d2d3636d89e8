"""Reads the `checks` of a header, and writes each kind as a query for bad rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from etl_assets.tables.checks import Check, CheckInput
from etl_assets.tables.select import Select, parse_select
from etl_assets.tables.spec import PARAMETERS, Query, Reach
from etl_assets.tables.table_file import Section, TableFile, TableFileError, suggestion

KINDS = ("unique", "not_null", "accepted", "range", "references", "where", "adds_up_to", "query")
BUILT_IN_NAMES = ("matches_api", "matches_inputs", "complete_read", "inputs_passed")
Names = str | tuple[str, ...]


class _Declaration(Section, kw_only=True):
    about: str | None = None
    warning: bool = False
    blocking: bool = False
    unique: Names = ()
    not_null: Names = ()
    column: Names = ()
    accepted: tuple[Any, ...] = ()
    min: Any = None
    max: Any = None
    references: str = ""
    where: str = ""
    adds_up_to: str = ""
    query: str = ""
    index: Names = ()

    @property
    def range(self) -> bool:
        return self.min is not None or self.max is not None


@dataclass(frozen=True)
class Subject:
    """The table whose checks are being read."""

    file: TableFile
    relation: str
    columns: Sequence[str]
    key: tuple[str, ...]
    day: str | None
    is_scd2: bool
    # SQL names, and the tables that they stand for.
    relations: Mapping[str, str]
    # The tables that the header gives a reach.
    reached: Collection[str]

    @property
    def identity(self) -> tuple[str, ...]:
        """The columns that name a row, and place it in a hall and a day."""
        wanted = {*self.key, *((self.day, "site_id") if self.day else ())}
        return tuple(name for name in self.columns if name in wanted)


class Draft(NamedTuple):
    """A check before the header's reach is applied to it."""

    check: Check
    # The author's own SQL, and the tables that the check reads.
    select: Select | None
    reads: list[str]

    def with_reach(self, reach: Mapping[str, Reach], table: str, selected: set[str]) -> Check:
        others = sorted(set(self.reads) - {table})
        inputs = tuple(CheckInput(name, reach[name], name not in selected) for name in others)
        return replace(
            self.check, inputs=inputs, own_reach=reach[table] if table in self.reads else None
        )


def read_checks(subject: Subject, declared: Mapping[str, object]) -> list[Draft]:
    return [_Reader(subject, name, raw).read() for name, raw in declared.items()]


class _Reader:
    def __init__(self, subject: Subject, name: str, raw: object) -> None:
        self._subject, self._name, self._file = subject, name, subject.file
        text = self._file.text
        found = re.search(rf"checks\.{name}\b", text) or re.search(
            rf"\[checks\].*?^[ \t]*{name}(?=[ \t]*[=.])", text, re.DOTALL | re.MULTILINE
        )
        self._offset = found.end() if found else 0
        self._select: Select | None = None
        self._reads: list[str] = []
        self._returns = subject.identity
        try:
            self._given = msgspec.convert(raw, _Declaration)
        except msgspec.ValidationError as error:
            culprit = re.search(r"unknown field `(\w+)|\$\.(\w+)", str(error))
            key = "".join(culprit.groups("")) if culprit else ""
            hint = "" if key in _Declaration.__struct_fields__ else suggestion(key, list(KINDS))
            raise self._error(f"{error}.{hint}", key) from None

    def read(self) -> Draft:
        given = self._given
        kinds = [kind for kind in KINDS if getattr(given, kind)]
        if len(kinds) != 1:
            choices = ", ".join(KINDS).replace("range", "min and max")
            raise self._error(f"give exactly one of {choices}.")
        if given.warning and given.blocking:
            raise self._error("a warning cannot be blocking.", "blocking")
        [kind] = kinds
        if bool(given.column) != (kind in ("accepted", "range", "references")):
            raise self._error("column goes with accepted, min, max and references, which need it.")
        sql, about = getattr(self, f"_{kind}")()
        if not (about := given.about or about):
            raise self._error('say what is wrong with a bad row, in about = "...".')
        check = Check(
            name=f"own_{self._name}" if self._name in BUILT_IN_NAMES else self._name,
            kind=kind,
            about=" ".join(about.split()),
            severity="warning" if given.warning else "blocking" if given.blocking else "failing",
            bad_rows=Query(sql, self._select.query.first_line if self._select else self._line()),
            returns=self._returns,
            inputs=(),
            own_reach=None,
            index=self._columns("unique" if given.unique else "index"),
        )
        return Draft(check, None if kind == "where" else self._select, self._reads)

    # Each kind returns its SQL, and what is wrong with a bad row. The author's SQL begins on the
    # first line of ours, so that Postgres's errors point at the author's own lines.

    def _unique(self) -> tuple[str, str]:
        subject, names = self._subject, self._columns("unique")
        if subject.day and subject.day not in names:
            self._reads = [self._file.name]
        current = " and twin.scd2_is_current = 1" if subject.is_scd2 else ""
        twins = f"select count(*) from {subject.relation} as twin where {self._same('twin', names)}"
        return self._rows(f"({twins}{current}) > 1"), f"rows share their {', '.join(names)}"

    def _not_null(self) -> tuple[str, str]:
        names = self._columns("not_null")
        condition = " or ".join(f'"{name}" is null' for name in names)
        return self._rows(condition), f"{' or '.join(names)} is NULL"

    def _accepted(self) -> tuple[str, str]:
        name = self._column()
        values = ", ".join(self._literal(value, "accepted") for value in self._given.accepted)
        return self._rows(f'"{name}" not in ({values})'), f"{name} is none of {values}"

    def _range(self) -> tuple[str, str]:
        name, low, high = self._column(), self._given.min, self._given.max
        ends = [
            (sign, word, self._literal(value, key))
            for sign, word, key, value in (("<", "below", "min", low), (">", "above", "max", high))
            if value is not None
        ]
        if isinstance(low, int | Decimal) and isinstance(high, int | Decimal) and low > high:
            raise self._error("min is above max.", "min")
        condition = " or ".join(f'"{name}" {sign} {value}' for sign, _, value in ends)
        words = " or ".join(f"{word} {value}" for _, word, value in ends)
        return self._rows(condition), f"{name} is {words}"

    def _references(self) -> tuple[str, str]:
        names, relations = self._columns("column"), self._subject.relations
        target = re.fullmatch(r"(\w+)(?:\.([a-z]\w*))?", self._given.references)
        if not target or target[1].startswith("billiards_") or (target[2] and len(names) > 1):
            raise self._error('write "table" or, for one column, "table.column".', "references")
        table, theirs = target[1], (target[2],) if target[2] else names
        spellings = [relation for relation, name in relations.items() if name == table]
        if not spellings:
            hint = suggestion(table, list(relations.values()))
            raise self._error(f"{table} is not a table of this warehouse.{hint}", "references")
        self._reads = [table]
        live = next((name for name in spellings if name.endswith("_current")), min(spellings))
        filled = "".join(f'"{name}" is not null and ' for name in names)
        match = f"select from {live} as target where {self._same('target', names, theirs)}"
        return self._rows(f"{filled}not exists ({match})"), f"{', '.join(names)} is not in {table}"

    def _where(self) -> tuple[str, None]:
        """A subquery may read any table, even one downstream, unless it has to be an input."""
        where, reached = self._given.where, self._subject.reached
        # A day that is blocked must be judged again when what blocked it changes.
        is_blocking = self._given.blocking
        words = [*(f":{name}" for name in PARAMETERS), *(["select"] if is_blocking else reached)]
        if any(word in where.lower() for word in words):
            where = self._parse("where", f"select {where}").query.sql.removeprefix("select ")
            self._reads = [name for name in self._reads if is_blocking or name in reached]
        return self._rows(f"{where}\n"), None

    def _adds_up_to(self) -> tuple[str, str]:
        select = self._parse("adds_up_to", self._given.adds_up_to)
        names = [projection.output_name.lower() for projection in select.tree.selects]
        for name in names:
            self._require_column(name or "an unnamed expression", "adds_up_to")
        groups = self._place(names, "adds_up_to")
        figures = [name for name in names if name not in groups]
        if not figures:
            raise self._error("return an amount or a count to add up, too.", "adds_up_to")
        by = ", ".join(f'"{name}"' for name in groups)
        theirs = [f'"{name}"' for name in (*groups, *figures)]
        ours = [*theirs[: len(groups)], *(f'-"{name}"' for name in figures)]
        differs = " or ".join(f'sum("{name}") <> 0' for name in figures)
        # A union has only one plan, whereas a join on rows with no statistics yet can be quadratic.
        sql = (
            f"select {by} from (select {', '.join(theirs)} from ({select.query.sql}\n) as expected "
            f"union all {self._rows('true', ', '.join(ours))}) as side "
            f"group by {by or '()'} having {differs}"
        )
        return sql, f"the sum of {' or '.join(figures)} is not what it should be"

    def _query(self) -> tuple[str, None]:
        select = self._parse("query", self._given.query)
        if select.tree.is_star:
            raise self._error("name the columns that identify a bad row, not *.", "query")
        self._place([name.lower() for name in select.tree.named_selects], "query")
        return select.query.sql, None

    def _parse(self, key: str, sql: str) -> Select:
        # TOML drops a line break that follows the opening quotes.
        opening = re.compile(rf"\b{key}\s*=\s*(?:(?:\"\"\"|''')\r?\n)?")
        found = opening.search(self._file.text, self._offset)
        line = self._file.line_at(found.end() if found else self._offset)
        self._select = parse_select(self._file, sql, line)
        inputs = self._select.inputs(self._subject.relations, allow_others=key == "where")
        self._reads = [name for name, _ in inputs]
        return self._select

    def _place(self, returned: list[str], key: str) -> tuple[str, ...]:
        day = self._subject.day
        if day and day not in returned:
            raise self._error(f"return {day}, so that a bad row belongs to a day.", key)
        self._returns = tuple(name for name in self._subject.identity if name in returned)
        return self._returns

    def _rows(self, condition: str, columns: str = "*") -> str:
        subject = self._subject
        inside = f' and "{subject.day}" between $1 and $2' if subject.day else ""
        current = " and scd2_is_current = 1" if subject.is_scd2 else ""
        return f"select {columns} from {subject.relation} where ({condition}){inside}{current}"

    def _same(self, alias: str, ours: Sequence[str], theirs: Sequence[str] = ()) -> str:
        pairs = zip(ours, theirs or ours, strict=True)
        return " and ".join(f'{alias}."{b}" = {self._file.name}."{a}"' for a, b in pairs)

    def _columns(self, key: str) -> tuple[str, ...]:
        given: Names = getattr(self._given, key)
        names = (given,) if isinstance(given, str) else given
        for name in names:
            self._require_column(name, key)
        return names

    def _column(self) -> str:
        name, *others = self._columns("column")
        if others:
            raise self._error("name one column.", "column")
        return name

    def _require_column(self, name: str, key: str) -> None:
        if name not in self._subject.columns:
            hint = suggestion(name, list(self._subject.columns))
            raise self._error(f"{name} is not a column of this table.{hint}", key)

    def _literal(self, value: object, key: str) -> str:
        if isinstance(value, int | Decimal):
            return str(value)
        if not isinstance(value, str | date):
            raise self._error(f"{key} takes numbers, text or dates.", key)
        return "'{}'".format(str(value).replace("'", "''"))

    def _line(self, key: str = "") -> int:
        found = re.compile(rf"\b{key}\s*=").search(self._file.text, self._offset) if key else None
        return self._file.line_at(found.start() if found else self._offset)

    def _error(self, message: str, key: str = "") -> TableFileError:
        return self._file.error(f"check {self._name}: {message}", line=self._line(key))
