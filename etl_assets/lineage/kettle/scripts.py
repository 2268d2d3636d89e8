"""Which names each variable of a JavaScript step is computed from, going by its assignments."""

import re

from etl_assets.lineage.scan_secrets import FORMULA_STRING

REGEX_LITERAL = r"(?<=[(=,])[ \t]*/(?![/*])(?:\\.|[^/\n])++/[a-z]*"
NOT_CODE = re.compile(rf"(//[^\n]*|/\*.*?\*/)|{REGEX_LITERAL}|{FORMULA_STRING.pattern}", re.S)
OBJECT = re.compile(r"(?<=[=(,:\[])\s*\{([^{};]*)\}")
OBJECT_KEY = re.compile(r"(?:^|,)\s*[\w$']+\s*:")
# Neither a member nor a call.
IDENTIFIER = re.compile(r"(?<![\w$.])(?!\d)[\w$]++(?!\s*\()")
RESERVED = re.compile(
    r"var|let|const|new|null|true|false|undefined|typeof|instanceof|in|if|else|return|this|case|"
    r"break|default|int|long|double|java|org|Packages|Math|Date|String|Number|JSON|Integer|Long|"
    r"Double|Boolean|BigDecimal|NaN"
)
# Setting a member, or calling a method that changes an object, adds to what a variable holds.
ASSIGNMENT = re.compile(
    r"(?<![\w$.])([\w$]++)\s*((?:\[[^\]]*\]|\.[\w$]+)*\s*[-+*/%]?=(?!=)|"
    r"\.(?:push|put|append|add|set\w*)(?=\s*\())"
)
CONDITION = re.compile(r"\s*(?:else\b|(?:if|while|for|switch)\s*\()")
# A line that stops at an operator goes on, and so does one whose next line starts with one.
BOUNDARY = re.compile(r"([;{}]|(?<=[\w)\]'])[ \t]*\n(?!\s*[-+*/?:.&|{)]))")


def identifiers(code: str) -> list[str]:
    found = IDENTIFIER.findall(NOT_CODE.sub("''", code))
    return [name for name in found if not RESERVED.fullmatch(name)]


def assignments(script: str) -> dict[str, set[str]]:
    """A value depends on its right-hand sides and on the conditions that they stand under."""
    inputs: dict[str, set[str]] = {}
    blocks: list[set[str]] = []
    last_condition: set[str] = set()
    carried: set[str] = set()

    def named_in(code: str) -> set[str]:
        return set().union(*(inputs.get(name, {name}) for name in identifiers(code)))

    code = NOT_CODE.sub(lambda found: "" if found[1] else "''", script)
    while OBJECT.search(code):
        code = OBJECT.sub(lambda found: f"({OBJECT_KEY.sub(',', found[1])})", code)
    parts = BOUNDARY.split(code)
    for statement, boundary in zip(parts[::2], [*parts[1::2], ";"], strict=True):
        found = list(ASSIGNMENT.finditer(statement))
        guard, carried = carried, set()
        if CONDITION.match(statement):
            head = statement[: found[0].start()] if found else statement
            is_else = statement.lstrip().startswith("else")
            guard = last_condition = named_in(head) | (last_condition if is_else else set())
            carried = set() if found or boundary == "{" else guard
        ends = [each.start() for each in found[1:]] + [len(statement)]
        for each, end in zip(found, ends, strict=False):
            name, conditions = each[1], guard.union(*blocks)
            is_declared = re.search(r"\b(?:var|let|const)\s+$", statement[: each.start()])
            keeps_old = each[2] != "=" or conditions
            old = inputs.get(name, set() if is_declared else {name}) if keeps_old else set()
            inputs[name] = named_in(statement[each.end() : end]) | conditions | old
        if not found and (declared := re.fullmatch(r"\s*(?:var|let)\s+([\w$]+)\s*", statement)):
            inputs.setdefault(declared[1], set())
        if boundary == "{":
            blocks.append(guard)
        elif boundary == "}" and blocks:
            last_condition = blocks.pop()
    return inputs
