"""The steps that filter, sort, group, join or reshape rows."""

from functools import reduce

from etl_assets.lineage.kettle.field_steps import FIELD_NAMES, FIELDS
from etl_assets.lineage.kettle.scripts import identifiers
from etl_assets.lineage.kettle.step import (
    Step,
    StepReader,
    added,
    having,
    joined,
    mixed,
    only,
    removed,
)
from etl_assets.lineage.model import Role
from etl_assets.lineage.rows import Origin, Rows, merged
from etl_assets.lineage.scan_files import text, texts

GROUP_NAMES = "group/field/name"
COMPARED = ("compare//leftvalue", "compare//rightvalue")
PASSING = (
    "Abort",
    "Append",
    "BlockUntilStepsFinish",
    "BlockingStep",
    "Delay",
    "DetectEmptyStream",
    "Dummy",
    "FilesToResult",
    "IfNull",
    "Mail",
    "NullIf",
    "PrioritizeStreams",
    "ReservoirSampling",
    "SampleRows",
    "WriteToLog",
)


def _shaping(role: Role, *paths: str) -> StepReader:
    def read(step: Step) -> Rows:
        rows = step.rows()
        names = (name for path in paths for name in step.texts(path))
        return rows.shaped_by(step.used(rows, names, role))

    return read


def _java_filter(step: Step) -> Rows:
    rows = step.rows()
    names = filter(rows.may_have, identifiers(step.text("condition")))
    return rows.shaped_by(step.used(rows, names, Role.FILTER))


def _unique(step: Step) -> Rows:
    rows = _shaping(Role.GROUP, FIELD_NAMES)(step)
    counts = step.texts("count_field") if step.is_on("count_rows") else []
    return added(rows, ((name, rows.counted().by(step.rule)) for name in counts))


def _group(step: Step) -> Rows:
    rows = _shaping(Role.GROUP, GROUP_NAMES)(step)
    totals = []
    for each in step.node.findall(FIELDS):
        subject = texts(each, "subject")
        rule = f"{text(each, 'type')}({', '.join(subject)})"
        origin = step.computed(rows, subject) if subject else rows.counted()
        totals.append((text(each, "aggregate"), origin.by(rule)))
    if not step.is_on("all_rows"):
        rows = only(rows, ((name, rows.find(name)) for name in step.texts(GROUP_NAMES)))
    elif step.is_on("add_linenr"):
        totals.append((step.text("linenr_fieldname"), Origin(rule=step.rule)))
    return added(rows, totals)


def _denormalise(step: Step) -> Rows:
    rows = _shaping(Role.GROUP, GROUP_NAMES)(step)
    key = step.used(rows, step.texts("key_field"), Role.FILTER)
    spread = [
        (text(each, "target_name"), merged([step.computed(rows, texts(each, "field_name")), key]))
        for each in step.node.findall(FIELDS)
    ]
    spent = step.texts("key_field") + step.texts(f"{FIELDS}/field_name")
    return added(removed(rows, spent), spread)


def _normalise(step: Step) -> Rows:
    rows = step.rows()
    sources: dict[str, list[str]] = {step.text("typefield"): []}
    for each in step.node.findall(FIELDS):
        sources.setdefault(text(each, "norm"), []).append(text(each, "name"))
    gathered = ((name, step.computed(rows, names)) for name, names in sources.items())
    return added(removed(rows, step.texts(FIELD_NAMES)), gathered)


def _merge_join(step: Step) -> Rows:
    left, right = step.input_named_in("step1"), step.input_named_in("step2")
    return joined(having(left, step.texts("keys_1/key")), right).shaped_by(
        step.used(left, step.texts("keys_1/key"), Role.JOIN),
        step.used(right, step.texts("keys_2/key"), Role.JOIN),
    )


def _multiway_join(step: Step) -> Rows:
    sides = []
    for at, keys in enumerate(step.texts("keys/key")):
        rows = step.input_named_in(f"step{at}")
        sides.append(rows.shaped_by(step.used(rows, map(str.strip, keys.split(",")), Role.JOIN)))
    return reduce(joined, sides, Rows())


def _cross_join(step: Step) -> Rows:
    names = sorted(step.inputs, key=lambda name: name != step.node.findtext("main"))
    rows = reduce(joined, (step.inputs[name] for name in names), Rows())
    compared = (name for path in COMPARED for name in step.texts(path))
    return rows.shaped_by(step.used(rows, compared, Role.JOIN))


def _merge_rows(step: Step) -> Rows:
    rows = mixed([step.input_named_in("reference"), step.input_named_in("compare")])
    compared = step.used(rows, step.texts("values/value"), Role.FILTER)
    flag = merged([rows.counted(), compared]).by(step.rule)
    keys = step.used(rows, step.texts("keys/key"), Role.JOIN)
    return added(rows, [(step.text("flag_field"), flag)]).shaped_by(keys)


def looked_up(step: Step, rows: Rows, table: Rows) -> Rows:
    """Looking up in a stream and in a database are saved alike."""
    stream_keys = step.texts("lookup/key/name") + step.texts("lookup/key/name2")
    values = (
        (text(each, "rename") or text(each, "name"), table.find(text(each, "name")))
        for each in step.node.findall("lookup/value")
    )
    return added(having(rows, stream_keys).consulting(table), values).shaped_by(
        step.used(rows, stream_keys, Role.JOIN),
        step.used(table, step.texts("lookup/key/field"), Role.JOIN),
    )


def _stream_lookup(step: Step) -> Rows:
    return looked_up(step, step.rows(step.node.findtext("from")), step.input_named_in("from"))


ROW_READERS: dict[str, StepReader] = {
    **dict.fromkeys(PASSING, Step.rows),
    "Denormaliser": _denormalise,
    "FilterRows": _shaping(Role.FILTER, *COMPARED),
    "GroupBy": _group,
    "JavaFilter": _java_filter,
    "JoinRows": _cross_join,
    "MemoryGroupBy": _group,
    "MergeJoin": _merge_join,
    "MergeRows": _merge_rows,
    "MultiwayMergeJoin": _multiway_join,
    "Normaliser": _normalise,
    "SortRows": _shaping(Role.ORDER, FIELD_NAMES),
    "SortedMerge": _shaping(Role.ORDER, FIELD_NAMES),
    "StreamLookup": _stream_lookup,
    "SwitchCase": _shaping(Role.FILTER, "fieldname"),
    "Unique": _unique,
    "UniqueRowsByHashSet": _unique,
    "Validator": _shaping(Role.FILTER, "validator_field/name"),
}
