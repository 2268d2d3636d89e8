"""The steps through which rows and variables pass between files."""

from collections.abc import Iterable

from etl_assets.lineage.kettle.field_steps import FIELD_NAMES, FIELDS
from etl_assets.lineage.kettle.step import Step, StepReader, is_on, mixed, only, replaced
from etl_assets.lineage.rows import Rows, unknown_rows
from etl_assets.lineage.scan_files import Element, text
from etl_assets.lineage.sql.holes import hole
from etl_assets.lineage.sql.reshaping import renamed


def _connectors(mapping: Element) -> list[tuple[str, str]]:
    """From the name before the boundary to the name after it, on the way in and on the way out."""
    return [(text(each, "parent"), text(each, "child")) for each in mapping.findall("connector")]


def _connected(rows: Rows, connectors: Iterable[tuple[str, str]]) -> Rows:
    for old, new in connectors:
        if rows.may_have(old):
            rows = replaced(rows, old, rows.find(old), new)
    return rows


def _mapping(step: Step) -> Rows:
    streams = {"": step.rows()}
    restored: list[tuple[str, str]] = []
    for each in step.node.findall("mappings/input/mapping"):
        rows = step.inputs.get(each.findtext("input_step") or "") or step.rows()
        streams[each.findtext("output_step") or ""] = _connected(rows, _connectors(each))
        if is_on(each, "rename_on_output"):
            restored += ((child, parent) for parent, child in _connectors(each))
    back = step.run.call(step.node, ".ktr", streams=streams)
    if back is None:
        return unknown_rows(f"the mapping of step {step.text('name')} cannot be read")
    returned = {name: _connected(rows, restored) for name, rows in back.streams}
    main = everything = mixed(list(returned.values()))
    for each in step.node.findall("mappings/output/mapping"):
        rows = returned.get(each.findtext("input_step") or "", everything)
        if target := each.findtext("output_step"):
            step.outputs[target] = _connected(rows, _connectors(each))
        else:
            main = _connected(rows, _connectors(each))
    return main


def _mapping_input(step: Step) -> Rows:
    streams = dict(step.run.given.streams)
    rows = streams.get(step.node.findtext("name") or "") or streams.get("")
    return rows or _from_caller(step)


def _mapping_output(step: Step) -> Rows:
    step.run.streams[step.node.findtext("name") or ""] = step.rows()
    return step.rows()


def _executor(suffix: str) -> StepReader:
    def read(step: Step) -> Rows:
        back = step.run.call(step.node, suffix, result=step.rows())
        unknown = unknown_rows(f"what step {step.text('name')} gives back is not known")
        result = back.result if back and back.result else unknown
        if target := step.node.findtext("result_rows_target_step"):
            step.outputs[target] = _declared(result, step.texts("result_rows_field/name"))
        if target := step.node.findtext("executors_output_step"):
            step.outputs[target] = step.rows()
        return unknown

    return read


def _declared(rows: Rows, names: list[str]) -> Rows:
    """Result rows are taken by name where they have the names, and otherwise by position."""
    if all(map(rows.may_have, names)):
        return only(rows, ((name, rows.find(name)) for name in names)) if names else rows
    return renamed(rows, names)


def _from_caller(step: Step) -> Rows:
    return _declared(
        step.unknown("its rows come from a caller that was not scanned"), step.texts(FIELD_NAMES)
    )


def _rows_from_result(step: Step) -> Rows:
    given = step.run.given.result
    return _declared(given, step.texts(FIELD_NAMES)) if given else _from_caller(step)


def _rows_to_result(step: Step) -> Rows:
    step.run.result = mixed([rows for rows in (step.run.result, step.rows()) if rows])
    return step.rows()


def _set_variables(step: Step) -> Rows:
    # Only what runs after this transformation sees them.
    step.run.exported |= {name: hole(name) for name in step.texts(f"{FIELDS}/variable_name")}
    return step.rows()


def _inject_metadata(step: Step) -> Rows:
    if path := step.run.caller.find(step.run, step.node, ".ktr"):
        step.run.findings.calls.append(path)
    return step.unknown("it fills in a template transformation at run time")


CALLING_SOURCES: dict[str, StepReader] = {
    "Mapping": _mapping,
    "MappingInput": _mapping_input,
    "MetaInject": _inject_metadata,
    "RowsFromResult": _rows_from_result,
}
CALLING_READERS: dict[str, StepReader] = {
    "JobExecutor": _executor(".kjb"),
    "MappingOutput": _mapping_output,
    "RowsToResult": _rows_to_result,
    "SetVariable": _set_variables,
    "SimpleMapping": _mapping,
    "TransExecutor": _executor(".ktr"),
}
