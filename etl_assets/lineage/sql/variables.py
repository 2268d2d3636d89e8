"""The variables, cursors and arguments of a script, and the columns whose values they carry."""

import re
from collections.abc import Sequence

from sqlglot import exp

from etl_assets.lineage.rows import Origin, Rows, doubt, merged, unknown_rows
from etl_assets.lineage.scan_secrets import SECRET_NAME, SQL_STRING
from etl_assets.lineage.sql.holes import has_hole
from etl_assets.lineage.sql.statements import Statement
from etl_assets.lineage.sql.words import ARGUMENT

DECLARED = re.compile(
    r"(?<![\w@])(\w+)\s+(?:(?:in|out|inout|constant)\s+){0,2}(?:n?(?:var)?char2?|text|number|numeric|"
    r"decimal|(?:big|small|tiny)?int(?:eger)?|date(?:time)?|timestamp(?:tz)?|boolean|[\w.]+%type)\b"
)
ASSIGNED = re.compile(r"(?:\bset\s+(@?\w+)\s*=|(@?\b\w+)\s*:=)(.*)", re.S)
# Each is followed by its query, which comes as a statement of its own.
CURSOR = re.compile(
    r"(?:\bfor\s+(\w+)\s+in|\bcursor\s+(\w+)\s*(?:\([^)]*\)\s*)?is|\b(\w+)\s+cursor\b[\w\s]*\bfor)[\s(]*$"
)
LOOP = re.compile(r"\bfor\s+(\w+)\s+in\s+(\w+)")
FETCH = re.compile(r"\bfetch\s+(?:next\s+)?(?:from\s+)?(\w+)\s+into\s+(@?\w+(?:\s*,\s*@?\w+)*)")


def variable_name(node: exp.Expr) -> str:
    is_marked = node.find(exp.Parameter) is not None
    return f"{'@' if is_marked else ''}{node.name.lower()}"


class ScriptVariables:
    """A variable carries all that was ever assigned to it, since branches are not told apart."""

    def __init__(self) -> None:
        self.arguments: Sequence[Origin] = ()
        self._values: dict[str, Origin] = {}
        self._records: dict[str, Rows] = {}
        self._awaiting_query = ""

    def assign(self, name: str, origin: Origin) -> None:
        self._values[name] = merged([self._values.get(name, origin), origin])

    def follow(self, statement: Statement) -> None:
        """Reads declarations, assignments and loops, which sqlglot does not parse."""
        code = SQL_STRING.sub("''", statement.text).lower()
        if statement.is_in_routine and statement.dialect != "tsql":
            for name in DECLARED.findall(re.sub(r"\btable\s*\(.*", "", code, flags=re.S)):
                self._values.setdefault(name, Origin())
        if assigned := ASSIGNED.search(code):
            names = re.findall(r"(@?\w+)(?:\.(\w+))?", assigned[3])
            origins = [origin for name in names if (origin := self._named(*name))]
            if origins or statement.is_in_routine:
                self.assign(assigned[1] or assigned[2], merged(origins))
        if (loop := LOOP.search(code)) and loop[2] in self._records:
            self._records[loop[1]] = self._records[loop[2]]
        if fetch := FETCH.search(code):
            rows = self._records.get(fetch[1]) or unknown_rows(
                f"the cursor {fetch[1]} is not traced"
            )
            for at, name in enumerate(map(str.strip, fetch[2].split(","))):
                self.assign(name, rows.at(at))
                self._records[name] = rows
        cursor = CURSOR.search(code)
        self._awaiting_query = "".join(cursor.groups("")) if cursor else ""

    def opens_cursor(self, rows: Rows) -> bool:
        name, self._awaiting_query = self._awaiting_query, ""
        if name:
            self._records[name] = rows
        return bool(name)

    def bound(self, node: exp.Expr) -> Origin | None:
        """None for a real column."""
        name, owner = variable_name(node), node.text("table").lower()
        if name.startswith(ARGUMENT):
            position = int(name.removeprefix(ARGUMENT))
            return self.arguments[position] if position < len(self.arguments) else Origin()
        if has_hole(name):
            may_be_column = owner or isinstance(node.parent, exp.Select | exp.Alias)
            return doubt(f"{name} may stand for a column") if may_be_column else Origin()
        if not owner and _may_be_secret(node):
            return Origin()
        return self._named(owner, name) if owner else self._named(name)

    def _named(self, name: str, member: str = "") -> Origin | None:
        if member:
            return self._records[name].find(member) if name in self._records else None
        return self._values.get(name)


def _may_be_secret(node: exp.Expr) -> bool:
    """In `password = "x"`, MySQL sees a text where other dialects see the name of a column."""
    if not isinstance(node.this, exp.Identifier) or not node.this.quoted:
        return False
    if SECRET_NAME.search(node.name) or not isinstance(node.parent, exp.Predicate | exp.Alias):
        return False
    return any(SECRET_NAME.search(each.name) for each in node.parent.find_all(exp.Identifier))
