"""Parses one SELECT: what it reads, what it returns, and where its parameters are."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token

from etl_assets.tables.spec import PARAMETERS, SCHEMAS, Column, Query
from etl_assets.tables.table_file import NAME_PATTERN, TableFile, TableFileError, suggestion

POSTGRES = Dialect.get_or_raise("postgres")
# sqlglot's spellings, as people write them.
TYPE_SPELLINGS = {"decimal": "numeric", "int": "integer"}
# Parsing every table a second time would add a fifth of a second to each run.
_TREES: dict[str, exp.Query] = {}


@dataclass(frozen=True)
class Select:
    file: TableFile
    tree: exp.Query
    query: Query

    def error(self, node: exp.Expr, message: str) -> TableFileError:
        line = next((part.meta["line"] for part in node.walk() if "line" in part.meta), 1)
        return self.file.error(message, line=self.query.first_line + line - 1)

    def columns(self) -> tuple[Column, ...]:
        columns: dict[str, Column] = {}
        for projection in self.tree.selects:
            name, value = projection.alias, projection.unalias()
            if not name or not isinstance(value, exp.Cast) or not projection.comments:
                raise self.error(
                    projection,
                    "write each column as `expression::type as name,  -- description`. "
                    "Put a compound expression in brackets before its cast.",
                )
            if not re.match(NAME_PATTERN, name):
                raise self.error(projection, f"name the column {name} in lower_case_with_digits.")
            if name in columns:
                raise self.error(projection, f"there are two columns called {name}.")
            type_name = re.sub(
                r"^\w+",
                lambda word: TYPE_SPELLINGS.get(word[0], word[0]),
                value.to.sql(POSTGRES, comments=False).lower(),
            )
            about = " ".join(comment.strip() for comment in projection.comments)
            columns[name] = Column(name, type_name, about)
        return tuple(columns.values())

    def inputs(
        self, relations: Mapping[str, str], *, allow_others: bool = False
    ) -> Iterator[tuple[str, exp.Table]]:
        """Each table read, with its place in the SQL. `relations` maps SQL names to tables."""
        own_names = {cte.alias.lower() for cte in self.tree.find_all(exp.CTE)}
        for node in self.tree.find_all(exp.Table):
            name = node.this.name.lower()
            is_function = not isinstance(node.this, exp.Identifier)
            if (name in own_names and not node.db) or (is_function and node.db not in SCHEMAS):
                continue
            relation = f"{node.db.lower()}.{name}".lstrip(".")
            if relation in relations:
                yield relations[relation], node
            elif not allow_others:
                hint = suggestion(relation, list(relations))
                raise self.error(node, f"{relation} is not a table of this warehouse.{hint}")


def parse_select(file: TableFile, sql: str, first_line: int) -> Select:
    try:
        tokens = POSTGRES.tokenize(sql)
        statements = POSTGRES.parser().parse(tokens, sql)
    except TokenError:
        raise file.error("a quote or a comment is never closed.", line=first_line) from None
    except ParseError as error:
        found = error.errors[0]
        message = f"the SQL cannot be read near `{found['highlight']}`."
        raise file.error(message, line=first_line + found["line"] - 1) from None
    trees = [tree for tree in statements if tree and not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(exp.DML, exp.Into):
        raise file.error("expected exactly one SELECT.", line=first_line)
    for parameter in trees[0].find_all(exp.Placeholder):
        if parameter.name not in PARAMETERS:
            known = ", ".join(f":{name}" for name in PARAMETERS)
            raise file.error(f"the only parameters are {known}.", near=parameter.name)
    query = Query(_with_numbered_parameters(sql, tokens), first_line)
    _TREES[query.sql] = trees[0]
    return Select(file, trees[0], query)


def syntax_tree(query: Query) -> exp.Query:
    """With named parameters, as the author wrote it. It is shared, so copy it to change it."""
    if query.sql not in _TREES:
        named = re.sub(r"\$([1-3])\b", lambda found: f":{PARAMETERS[int(found[1]) - 1]}", query.sql)
        _TREES[query.sql] = cast(exp.Query, POSTGRES.parse(named)[0])
    return _TREES[query.sql]


def _with_numbered_parameters(sql: str, tokens: list[Token]) -> str:
    """Postgres runs the author's own text, so its errors point at the author's own lines."""
    end = next((token.start for token in tokens if token.token_type is TokenType.SEMICOLON), None)
    sql = sql[:end]
    for colon, name in reversed(list(pairwise(tokens))):
        if colon.token_type is TokenType.COLON and name.text in PARAMETERS:
            sql = f"{sql[: colon.start]}${PARAMETERS.index(name.text) + 1}{sql[name.end + 1 :]}"
    return sql
