"""Parses FineReport's formulas, and lists the texts that one can give. Nothing is evaluated."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, product
from typing import Literal, NamedTuple

from etl_assets.lineage.scan_secrets import FORMULA_STRING
from etl_assets.lineage.sql.holes import hole

TOKEN = re.compile(rf"{FORMULA_STRING.pattern}|//[^\n]*|/\*.*?(?:\*/|\Z)|[\w$#.]+|\S", re.S)
PLACEHOLDER = re.compile(rf"\$\{{((?:{FORMULA_STRING.pattern}|(?!\$\{{)[^}}])*+)(\}}?)", re.S)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
MAX_TEXTS = 64


class Term(NamedTuple):
    """An expression is a list of terms and operators, since their precedence never matters here.

    A call and a bracket have `arguments`; a bracket is a call whose `text` is the bracket.
    """

    kind: Literal["string", "name", "operator", "call"]
    text: str
    arguments: tuple[tuple["Term", ...], ...] = ()


Expression = tuple[Term, ...]


def parse_formula(formula: str) -> Expression:
    tokens = (each for each in TOKEN.findall(formula) if not each.startswith(("//", "/*")))
    terms = tuple(term for argument in _arguments(tokens, "") for term in argument)
    return terms[1:] if terms and terms[0] == Term("operator", "=") else terms


def _arguments(tokens: Iterator[str], closer: str) -> tuple[Expression, ...]:
    arguments: list[list[Term]] = [[]]
    for token in tokens:
        terms = arguments[-1]
        if token == closer:
            break
        if token == ",":
            arguments.append([])
        elif token in CLOSERS:
            is_call = token == "(" and terms and terms[-1].kind == "name"
            name = terms.pop().text if is_call else token
            terms.append(Term("call", name, _arguments(tokens, CLOSERS[token])))
        elif len(token) > 1 and token[0] in "\"'":
            unescaped = re.sub(r"\\([\"'\\])", r"\1", re.sub(r"\\[ntr]", " ", token[1:-1]))
            terms.append(Term("string", unescaped))
        else:
            terms.append(Term("name" if re.match(r"[\w$#.]", token) else "operator", token))
    return tuple(map(tuple, arguments))


def possible_texts(expression: Expression) -> list[str]:
    """One for each branch. Whatever depends on a parameter's value is a hole."""
    runs = groupby(expression, lambda term: term.kind == "operator" and term.text in "+&")
    operands = (list(terms) for is_joiner, terms in runs if not is_joiner)
    return _concatenations(
        [_texts(terms[0]) if len(terms) == 1 else [hole("formula")] for terms in operands]
    )


def _texts(term: Term) -> list[str]:
    name, arguments = term.text.lower(), term.arguments
    if term.kind == "string" or name.replace(".", "").isdigit():
        return [term.text]
    if term.kind == "name":
        return [hole(term.text.lstrip("$"))]
    if name in ("(", "concatenate"):
        return _concatenations([possible_texts(each) for each in arguments])
    if name == "if":
        branches = (*arguments[1:], ())[:2]
    elif name == "switch":
        branches = arguments[2::2] + (arguments[-1:] if len(arguments) % 2 == 0 else ())
    else:
        return [hole(f"{name}()")]
    return list(dict.fromkeys(text for branch in branches for text in possible_texts(branch)))


def _concatenations(parts: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(map("".join, islice(product(*parts), MAX_TEXTS + 1))))


def template_slots(template: str) -> list[list[str]]:
    """The texts that can stand at each place of a query, for its plain parts and its `${...}`."""
    slots, done = [], 0
    for found in PLACEHOLDER.finditer(template):
        if found[2]:
            slots += [[template[done : found.start()]], possible_texts(parse_formula(found[1]))]
            done = found.end()
    return [*slots, [template[done:]]]
