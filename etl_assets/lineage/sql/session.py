"""Reads SQL statements in order, remembering the temporary tables and variables that they make."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from etl_assets.lineage.model import Column, Dataset, Kind
from etl_assets.lineage.rows import (
    Field,
    Origin,
    Rows,
    dataset_rows,
    merged,
    stacked,
    unknown_rows,
)
from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import UnreadableError
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.scan_secrets import without_login
from etl_assets.lineage.sql.changes import Changes, table_and_columns
from etl_assets.lineage.sql.holes import spelled
from etl_assets.lineage.sql.names import dataset_named, dataset_of
from etl_assets.lineage.sql.reshaping import renamed
from etl_assets.lineage.sql.salvage import named_sources, named_target
from etl_assets.lineage.sql.statements import CALLS, Statement, likely_dialects, statements
from etl_assets.lineage.sql.tracer import Tracer
from etl_assets.lineage.sql.variables import ScriptVariables, variable_name
from etl_assets.lineage.sql.wording import rule_text
from etl_assets.lineage.sql.words import prepared

MAX_SQL_LENGTH = 2_000_000
CALLED = re.compile(
    r"(?:call|perform|exec(?:ute)?)\s+(?:@\w+\s*=\s*|(?:function|procedure)\s+)?+"
    r"(?!immediate\b|format\b|\S*sp_executesql)([\w.\[\]`\"]+)",
    re.I,
)
FILE_LOADS = [
    re.compile(pattern, re.I | re.S)
    for pattern in (
        r"load\s+data\s[\w\s]*'(?P<file>[^']+)'[\w\s]*?into\s+table\s+(?P<table>[^\s(]+)",
        r"(?:bulk\s+insert|copy)\s+(?P<table>[^\s(]+)\s*(?:\([^)]*\)\s*)?from\s+'(?P<file>[^']+)'",
    )
]


class Script(NamedTuple):
    """`fragments` are the variables that stood for pieces of the statements."""

    statements: list[Statement]
    fragments: list[str]

    @property
    def is_readable(self) -> bool:
        return not any(statement.is_unreadable for statement in self.statements)


class Session:
    """One connection's worth of SQL. `created` has the columns of the tables that it made."""

    def __init__(self, findings: Findings, connection: Connection) -> None:
        self.findings, self.connection = findings, connection
        self.created: dict[Dataset, list[Column]] = {}
        self._temporary: dict[str, Rows] = {}
        self._variables = ScriptVariables()
        self._schema = ""
        self._tracer = Tracer(self._read, rule_text, self._variables.bound)
        self._changes = Changes(self._tracer, self._target_rows)

    def parse(self, sql: str) -> Script:
        """Records nothing."""
        if len(sql) > MAX_SQL_LENGTH:
            raise UnreadableError(f"its SQL is over the limit of {MAX_SQL_LENGTH:,} characters")
        dialects = likely_dialects(sql, self.connection.dialect or self.findings.databases.dialect)
        sql, fragments = prepared(sql, dialects[0])
        return Script(list(statements(sql, dialects)), fragments)

    def run(self, sql: str, arguments: Sequence[Origin] = ()) -> Rows:
        """Returns the rows that the SQL selects. `arguments` are bound to its `?`s."""
        self._variables.arguments = arguments
        return self.follow(self.parse(sql))

    def follow(self, script: Script) -> Rows:
        for fragment in script.fragments:
            self.findings.note(f"{fragment} stands for a piece of SQL that is not known here")
        place, results = self.findings.place, []
        for statement in script.statements:
            self.findings.place = f"{place}, line {statement.line}".lstrip(", ")
            try:
                results.append(self._follow(statement))
            except RecursionError:
                results.append(self._salvage(statement, "the statement is nested too deeply"))
            # sqlglot has far more shapes of tree than are traced, and one must not hide the rest.
            except (NotImplementedError, AttributeError, LookupError, TypeError, ValueError):
                results.append(self._salvage(statement, "this form of statement is not traced"))
        self.findings.place = place
        selected = [rows for rows in results if rows]
        return stacked(selected) if selected else unknown_rows("the SQL selects nothing")

    def _follow(self, statement: Statement) -> Rows | None:
        if load := next(filter(None, (each.match(statement.text) for each in FILE_LOADS)), None):
            self._load(dataset_named(load["table"]), load["file"])
        elif statement.is_unreadable:
            return self._salvage(statement, "the SQL cannot be parsed")
        elif statement.verb in CALLS:
            if not (called := CALLED.match(statement.text)):
                return self._unknown("it runs SQL that is put together at run time")
            return self._read(replace(dataset_named(called[1]), kind=Kind.ROUTINE))
        elif statement.tree:
            return self._apply(statement.tree, statement)
        else:
            self._variables.follow(statement)
        return None

    def _salvage(self, statement: Statement, reason: str) -> Rows:
        sources = map(self._read, named_sources(statement.text, statement.dialect))
        rows = self._unknown(reason)
        rows = rows.consulting(*sources)
        if target := named_target(statement.text):
            self._write(target, rows)
        return rows

    def _apply(self, tree: exp.Expr, statement: Statement) -> Rows | None:
        for change in [cte.this for cte in tree.find_all(exp.CTE) if isinstance(cte.this, exp.DML)]:
            self._apply(change, statement)
        match tree:
            case exp.Query():
                return self._select(tree, statement)
            case exp.Insert() | exp.MultitableInserts() | exp.Update() | exp.Delete() | exp.Merge():
                for target, rows in self._changes.of(tree):
                    self._write(target, rows)
            case exp.Create():
                self._create(tree)
            case exp.TruncateTable():
                for table in tree.expressions:
                    self._empty(dataset_of(table))
            case exp.Drop():
                for table in tree.find_all(exp.Table):
                    self._temporary.pop(dataset_of(table).name, None)
            case exp.Alter():
                self._alter(tree)
            case exp.Use():
                self._use(tree.this.name.lower(), statement.dialect)
            case exp.Set() | exp.Declare():
                self._set(tree)
            case _:
                raise NotImplementedError
        return None

    def _select(self, tree: exp.Query, statement: Statement) -> Rows | None:
        rows = self._tracer.query(tree)
        assigned = [
            (variable_name(item.this), field.origin)
            for item, field in zip(tree.selects, rows.fields, strict=False)
            if isinstance(item, exp.EQ | exp.PropertyEQ) and isinstance(item.this, exp.Parameter)
        ]
        into = tree.find(exp.Into)
        if into and (table := into.this):
            target = dataset_of(table)
            is_variable = statement.dialect != "tsql" and (
                statement.is_in_routine or statement.dialect != "postgres"
            )
            if not is_variable:
                self._define(target, rows, bool(into.args.get("temporary")))
                return None
            assigned = [(target.name, rows.at(0))]
        elif into:
            assigned = [
                (variable_name(each), rows.at(at)) for at, each in enumerate(into.expressions)
            ]
        for name, origin in assigned:
            self._variables.assign(name, merged([origin, rows.shaping]))
        return None if self._variables.opens_cursor(rows) or assigned else rows

    def _set(self, tree: exp.Expr) -> None:
        for item in tree.expressions:
            variable, value = item.find(exp.Parameter, exp.Column), item.find(exp.Query)
            name = variable_name(variable) if variable else ""
            if value:
                self._variables.assign(name, self._tracer.value(value, self._tracer.open(item)))
            elif columns := _defined_columns(item):
                self._temporary[name] = _empty_rows(each.name for each in columns)

    def _create(self, tree: exp.Create) -> None:
        if tree.kind not in ("TABLE", "VIEW"):
            return
        table, names = table_and_columns(tree.this)
        target, is_temporary = dataset_of(table), tree.find(exp.TemporaryProperty) is not None
        if clone := tree.args.get("clone"):
            self._define(target, self._read(dataset_of(clone.this)), is_temporary)
            return
        if tree.expression:
            self._define(target, renamed(self._tracer.query(tree.expression), names), is_temporary)
            return
        columns = _defined_columns(tree)
        if like := tree.find(exp.LikeProperty):
            columns += (
                Column(each.name) for each in self._target_rows(dataset_of(like.this)).fields
            )
        if is_temporary or target.name.startswith("#"):
            self._temporary[target.name] = _empty_rows(each.name for each in columns)
        elif columns and (located := self._locate(target)):
            self.created[located] = columns

    def _define(self, target: Dataset, rows: Rows, is_temporary: bool) -> None:
        if is_temporary or target.name.startswith("#"):
            self._temporary[target.name] = rows
        elif located := self._locate(target):
            self.findings.write(located, rows)
            if not rows.unlisted:
                self.created[located] = [Column(field.name) for field in rows.fields]

    def _alter(self, tree: exp.Alter) -> None:
        table = dataset_of(tree.this)
        for action in tree.actions:
            if isinstance(action, exp.AlterRename):
                new = dataset_of(action.this)
                new = replace(new, schema=new.schema or table.schema)
                self._define(new, self._read(table), self._is_temporary(table))
            elif isinstance(action, exp.ColumnDef) and self._is_temporary(table):
                self._write(table, Rows((Field(action.name.lower(), Origin()),)))
            elif isinstance(action, exp.ColumnDef) and (located := self._locate(table)):
                self.created.get(located, []).append(Column(action.name.lower()))

    def _use(self, name: str, dialect: str) -> None:
        if dialect == "tsql":
            self.connection = replace(self.connection, name=name, database=name)
        else:
            self._schema = name

    def _load(self, table: Dataset, file: str) -> None:
        source = self.findings.read(Dataset(without_login(spelled(file)), kind=Kind.FILE))
        self._write(table, source)

    def _empty(self, table: Dataset) -> None:
        if self._is_temporary(table):
            fields = self._target_rows(table).fields
            self._temporary[table.name] = _empty_rows(field.name for field in fields)
        else:
            self._write(table, Rows())

    def _write(self, table: Dataset, rows: Rows) -> None:
        if self._is_temporary(table):
            self._temporary[table.name] = _filled(self._temporary.get(table.name, Rows()), rows)
        elif located := self._locate(table):
            self.findings.write(located, rows)

    def _is_temporary(self, table: Dataset) -> bool:
        is_local = table.schema in ("", "pg_temp", "session", "dbo")
        return table.name[:1] in "#@" or (is_local and table.name in self._temporary)

    def _locate(self, table: Dataset) -> Dataset | None:
        table = replace(table, schema=table.schema or self._schema)
        return self.findings.locate(table, self.connection)

    def _read(self, table: Dataset) -> Rows:
        if self._is_temporary(table):
            return self._temporary.get(table.name) or self._unknown(f"{table} is filled elsewhere")
        if not (located := self._locate(table)):
            return unknown_rows(f"the name {table} is not known")
        rows = self.findings.read(located)
        return dataset_rows(located, self.created[located]) if located in self.created else rows

    def _target_rows(self, table: Dataset) -> Rows:
        if self._is_temporary(table):
            return self._temporary.get(table.name, Rows())
        if not (located := self._locate(table)):
            return unknown_rows(f"the name {table} is not known")
        columns = self.created.get(located) or self.findings.databases.catalogue.columns(located)
        return replace(dataset_rows(located, columns), reads=frozenset())

    def _unknown(self, reason: str) -> Rows:
        self.findings.note(reason)
        return unknown_rows(reason)


def _defined_columns(definition: exp.Expr) -> list[Column]:
    return [
        Column(each.name.lower(), each.kind.sql().lower() if each.kind else None)
        for each in definition.find_all(exp.ColumnDef, bfs=False)
        if not each.find_ancestor(exp.DataType)
    ]


def _empty_rows(names: Iterable[str]) -> Rows:
    return Rows(tuple(Field(name, Origin()) for name in names))


def _filled(table: Rows, added: Rows) -> Rows:
    """A temporary table holds whatever was ever put into each of its columns."""
    fields = dict(table.fields)
    for name, origin in added.fields:
        before = fields.get(name) or (table.find(name) if table.unlisted else Origin())
        fields[name] = merged([origin, before])
    lost = Origin(doubts=added.shaping.doubts) if not added.fields else Origin()
    return replace(
        table.consulting(added),
        fields=tuple(Field(name, merged([origin, lost])) for name, origin in fields.items()),
        unlisted=table.unlisted + added.unlisted,
    )
