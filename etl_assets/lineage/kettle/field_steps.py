"""The steps that make, rename or drop fields, one row at a time."""

import re
from dataclasses import dataclass, replace

from etl_assets.lineage.kettle.scripts import assignments, identifiers
from etl_assets.lineage.kettle.step import Step, StepReader, added, is_on, only, removed, replaced
from etl_assets.lineage.rows import Origin, Rows, doubt, merged
from etl_assets.lineage.scan_files import text, texts
from etl_assets.lineage.scan_secrets import FORMULA_STRING, masked

FIELDS = "fields/field"
FIELD_NAMES = "fields/field/name"


@dataclass(frozen=True)
class Derives:
    """Within each element at `each`, the fields at `targets` are made from those at `sources`.

    Where the element names no target, its first source is changed in place.
    """

    each: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    replaces: bool = False

    def __call__(self, step: Step) -> Rows:
        rows = step.rows()
        for node in step.node.findall(self.each):
            sources = [name for path in self.sources for name in texts(node, path)]
            targets = [name for path in self.targets for name in texts(node, path)]
            origin = step.computed(rows, sources)
            if targets and not self.replaces:
                rows = added(rows, ((name, origin) for name in targets))
                continue
            for name in targets or sources[:1]:
                rows = replaced(rows, name, origin)
        return rows


def _select_values(step: Step) -> Rows:
    rows = step.rows()
    if chosen := step.node.findall(FIELDS):
        names = [text(each, "name") for each in chosen]
        selected = only(
            rows,
            (
                (text(each, "rename") or name, rows.find(name))
                for each, name in zip(chosen, names, strict=True)
            ),
        )
        if step.is_on("fields/select_unspecified"):
            others = sorted(removed(rows, names).fields, key=lambda field: field.name)
            selected = replace(added(selected, others), unlisted=rows.unlisted)
        rows = selected
    rows = removed(rows, step.texts("fields/remove/name"))
    for each in step.node.findall("fields/meta"):
        name = text(each, "name")
        if rows.may_have(name):
            rows = replaced(rows, name, rows.find(name), text(each, "rename"))
    return rows


def _calculator(step: Step) -> Rows:
    rows, temporary = step.rows(), []
    for each in step.node.findall("calculation"):
        name, operation = text(each, "field_name"), text(each, "calc_type")
        operands = [found for letter in "abc" for found in texts(each, f"field_{letter}")]
        operands = [] if operation == "CONSTANT" else operands
        rule = f"{operation}({', '.join(operands)})"
        rows = added(rows, [(name, step.computed(rows, operands, rule))])
        if is_on(each, "remove"):
            temporary.append(rows.fields[-1].name)
    return removed(rows, temporary)


def _formulas(step: Step) -> Rows:
    """Formula puts fields in square brackets, and the Java expression step names them bare."""
    rows = step.rows()
    for each in step.node.findall("formula"):
        formula = text(each, "formula_string")
        if step.text("type") == "Formula":
            names = re.findall(r"\[([^\]]+)\]", FORMULA_STRING.sub("", formula))
        else:
            names = list(filter(rows.may_have, identifiers(formula)))
        origin = step.computed(rows, names, masked(formula))
        if target := text(each, "replace_field"):
            rows = replaced(rows, target, origin)
        else:
            rows = added(rows, [(text(each, "field_name"), origin)])
    return rows


def _javascript(step: Step) -> Rows:
    rows = before = step.rows()
    script = "\n".join(step.texts("jsScripts/jsScript/jsScript_script") + step.texts("script"))
    assigned = assignments(script)
    if re.search(r"\b(?:eval|putRow|fireToDB|getInputRowMeta|setValue)\s*\(|\brow\s*\[", script):
        step.run.findings.note("the script reaches rows or databases in ways that are not traced")

    def origin_of(variable: str) -> Origin:
        if variable not in assigned and not before.may_have(variable):
            return doubt(f"the script of step {step.text('name')} never plainly sets {variable}")
        inputs = assigned.get(variable, {variable})
        return step.computed(before, filter(before.may_have, inputs))

    for each in step.node.findall(FIELDS):
        name = text(each, "name")
        target = text(each, "rename") or name
        if is_on(each, "replace"):
            rows = replaced(rows, name if rows.listed(name.lower()) else target, origin_of(name))
        else:
            rows = added(rows, [(target, origin_of(name))])
    return rows


def _java_class(step: Step) -> Rows:
    unknown = step.unknown("Java code is not traced")
    rows = Rows().consulting(step.rows()) if step.is_on("clear_result_fields") else step.rows()
    return added(rows, ((name, unknown.shaping) for name in step.texts(f"{FIELDS}/field_name")))


def _concatenate(step: Step) -> Rows:
    rows, names = step.rows(), step.texts(FIELD_NAMES)
    origin = step.computed(rows, names) if names else merged(each.origin for each in rows.fields)
    if step.is_on("ConcatFields/removeSelectedFields"):
        rows = removed(rows, names)
    return added(rows, [(step.text("ConcatFields/targetFieldName"), origin)])


def _split(source: str) -> StepReader:
    def read(step: Step) -> Rows:
        rows = step.rows()
        origin = step.computed(rows, step.texts(source))
        parts = ((name, origin) for name in step.texts(FIELD_NAMES))
        return added(removed(rows, step.texts(source)), parts)

    return read


def _constants(*paths: str) -> StepReader:
    return Derives(".", (), paths)


FIELD_READERS: dict[str, StepReader] = {
    "AddXML": Derives(".", (FIELD_NAMES,), ("valuename",)),
    "AnalyticQuery": Derives(FIELDS, ("subject",), ("aggregate",)),
    "Calculator": _calculator,
    "CheckSum": Derives(".", (FIELD_NAMES,), ("resultfieldName",)),
    "CloneRow": _constants("cloneflagfield", "clonenumfield"),
    "ConcatFields": _concatenate,
    "Constant": _constants(FIELD_NAMES),
    "DetectLastRow": _constants("resultfieldname"),
    "FieldSplitter": _split("splitfield"),
    "FieldsChangeSequence": _constants("resultfieldName"),
    "Flattener": _split("field_name"),
    "Flatterner": _split("field_name"),  # Kettle answers to its old misspelling too.
    "Formula": _formulas,
    "Janino": _formulas,
    "NumberRange": Derives(".", ("inputField",), ("outputField",)),
    "RegexEval": Derives(".", ("matcher",), ("resultfieldname", FIELD_NAMES), replaces=True),
    "ReplaceString": Derives(
        FIELDS, ("in_stream_name", "replace_field_by_string"), ("out_stream_name",)
    ),
    "ScriptValue": _javascript,
    "ScriptValueMod": _javascript,
    "SelectValues": _select_values,
    "Sequence": _constants("valuename"),
    "SetValueConstant": Derives(FIELDS, (), ("name",), replaces=True),
    "SetValueField": Derives(FIELDS, ("replaceby",), ("name",), replaces=True),
    "SplitFieldToRows3": Derives(".", ("splitfield",), ("newfield", "rownum_field")),
    "StringCut": Derives(FIELDS, ("in_stream_name",), ("out_stream_name",)),
    "StringOperations": Derives(FIELDS, ("in_stream_name",), ("out_stream_name",)),
    "UserDefinedJavaClass": _java_class,
    "ValueMapper": Derives(".", ("field_to_use",), ("target_field",)),
}
GENERATORS: dict[str, StepReader] = dict.fromkeys(
    ("DataGrid", "GetVariable", "RandomValue", "RowGenerator", "SystemInfo"),
    _constants(FIELD_NAMES),
)
