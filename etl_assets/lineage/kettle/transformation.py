"""Follows fields through the steps and hops of a transformation."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from etl_assets.lineage.kettle.calling_steps import CALLING_READERS, CALLING_SOURCES
from etl_assets.lineage.kettle.database_steps import DATABASE_READERS, DATABASE_SOURCES
from etl_assets.lineage.kettle.field_steps import FIELD_READERS, GENERATORS
from etl_assets.lineage.kettle.file_steps import FILE_READERS, FILE_SOURCES
from etl_assets.lineage.kettle.row_steps import ROW_READERS
from etl_assets.lineage.kettle.run import Run
from etl_assets.lineage.kettle.step import Step, added, is_on, joined
from etl_assets.lineage.rows import Origin, Rows
from etl_assets.lineage.scan_files import Element, UnreadableError, text

SOURCES = GENERATORS | DATABASE_SOURCES | FILE_SOURCES | CALLING_SOURCES
# These do nothing unless rows reach them.
CONSUMERS = FIELD_READERS | ROW_READERS | DATABASE_READERS | FILE_READERS | CALLING_READERS
READERS = SOURCES | CONSUMERS
ERROR_FIELDS = ("nr_valuename", "descriptions_valuename", "fields_valuename", "codes_valuename")


def read_transformation(run: Run) -> None:
    nodes = {node.findtext("name") or "": node for node in run.root.findall("step")}
    senders, switched_off = _hops(run, nodes)
    try:
        order = list(TopologicalSorter({name: senders[name] for name in nodes}).static_order())
    except CycleError:
        raise UnreadableError("its hops form a loop") from None
    sent: dict[str, tuple[Rows, dict[str, Rows]]] = {}
    for name in order:
        inputs = {
            sender: sent[sender][1].get(name, sent[sender][0])
            for sender in senders[name]
            if sender in sent
        }
        step = Step(run, nodes[name], inputs)
        if name in switched_off or (not inputs and _needs_rows(step)):
            continue
        run.findings.place = f"step {name.strip()}"
        sent[name] = READERS.get(step.text("type"), _unknown_step)(step), step.outputs
        _send_errors(step)


def _hops(run: Run, nodes: dict[str, Element]) -> tuple[dict[str, list[str]], set[str]]:
    """Each step's senders, and the steps that Kettle leaves out since all their hops are off."""
    senders: dict[str, list[str]] = defaultdict(list)
    hopped, live = set(), set()
    for hop in run.root.findall("order/hop"):
        source, target = hop.findtext("from") or "", hop.findtext("to") or ""
        if source not in nodes or target not in nodes:
            run.findings.note(f"the hop from {source} to {target} names a step that is not there")
            continue
        hopped |= {source, target}
        if text(hop, "enabled") != "N":
            senders[target].append(source)
            live |= {source, target}
    undrawn = {name for name, node in nodes.items() if text(node, "GUI/draw") == "N"}
    return senders, (hopped | undrawn) - live


def _needs_rows(step: Step) -> bool:
    is_driven = step.is_on("execute_each_row") and (
        step.text("lookup") or step.text("type") == "ExecSQL"
    )
    return step.text("type") in CONSUMERS or bool(is_driven)


def _send_errors(step: Step) -> None:
    """An error hop carries the rows that came in, not those that the step makes."""
    for each in step.run.root.findall("step_error_handling/error"):
        if each.findtext("source_step") == step.node.findtext("name") and is_on(each, "is_enabled"):
            details = ((text(each, tag), Origin(rule=step.rule)) for tag in ERROR_FIELDS)
            step.outputs[each.findtext("target_step") or ""] = added(step.rows(), details)


def _unknown_step(step: Step) -> Rows:
    return joined(
        step.rows(), step.unknown(f"steps of the type {step.text('type')} are not traced")
    )
