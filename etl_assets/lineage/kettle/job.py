"""Follows a job from its start, through the entries that enabled hops reach."""

from collections import defaultdict
from collections.abc import Iterator

from etl_assets.lineage.kettle.run import Run
from etl_assets.lineage.kettle.step import is_on, mixed
from etl_assets.lineage.kettle.variables import read_properties
from etl_assets.lineage.rows import Rows
from etl_assets.lineage.scan_files import Element, UnreadableError, read_text, text
from etl_assets.lineage.sql.names import dataset_named

CALLED_SUFFIXES = {"TRANS": ".ktr", "JOB": ".kjb"}
# Entries that neither read rows nor write them.
INERT = frozenset(
    {"SPECIAL", "SUCCESS", "ABORT", "MAIL", "DELAY", "WRITE_TO_LOG", "SIMPLE_EVAL", "MSGBOX_INFO"}
    | {
        "CHECK_DB_CONNECTIONS",
        "TABLE_EXISTS",
        "COLUMNS_EXIST",
        "FILE_EXISTS",
        "FILES_EXIST",
        "PING",
    }
    | {"CREATE_FOLDER", "CREATE_FILE", "DELETE_FILE", "DELETE_FILES", "DELETE_FOLDERS", "DUMMY"}
    | {"WAIT_FOR_FILE", "FOLDER_IS_EMPTY", "ADD_RESULT_FILENAMES", "DELETE_RESULT_FILENAMES"}
)


def read_job(run: Run) -> None:
    entries = {entry.findtext("name") or "": entry for entry in run.root.findall("entries/entry")}
    following: dict[str, list[str]] = defaultdict(list)
    for hop in run.root.findall("hops/hop"):
        if text(hop, "enabled") != "N" and hop.findtext("to") in entries:
            following[hop.findtext("from") or ""].append(hop.findtext("to") or "")
    starts = [name for name, entry in entries.items() if is_on(entry, "start")]
    if entries and not starts:
        run.findings.note("the job has no start entry, so nothing in it runs")
    arriving: dict[str, list[Rows]] = defaultdict(list)
    for name in _running_order(starts, following):
        run.findings.place = f"entry {name.strip()}"
        result = mixed(arriving[name]) if arriving[name] else run.given.result
        run.result = _read_entry(run, entries[name], result) or result
        for successor in following[name] if run.result else ():
            arriving[successor].append(run.result or Rows())


def _running_order(starts: list[str], following: dict[str, list[str]]) -> list[str]:
    """Each entry after those that lead to it, as far as loops allow."""
    order, seen = [], set(starts)
    pending: list[tuple[str, Iterator[str]]] = [
        (name, reversed(following[name])) for name in starts
    ]
    while pending:
        name, successors = pending[-1]
        if (successor := next((each for each in successors if each not in seen), None)) is None:
            order.append(name)
            pending.pop()
        else:
            seen.add(successor)
            pending.append((successor, reversed(following[successor])))
    return order[::-1]


def _read_entry(run: Run, entry: Element, result: Rows | None) -> Rows | None:
    """Returns new result rows, if the entry makes any."""
    kind = text(entry, "type")
    try:
        if kind in CALLED_SUFFIXES:
            if back := run.call(entry, CALLED_SUFFIXES[kind], result):
                run.export(dict(back.variables))
                return back.result
        elif kind == "SQL":
            _sql(run, entry)
        elif kind == "SET_VARIABLES":
            _set_variables(run, entry)
        elif kind == "TRUNCATE_TABLES" and not is_on(entry, "arg_from_previous"):
            for each in entry.findall("fields/field"):
                _touch(run, entry, text(each, "name"), text(each, "schemaname"), Rows())
        elif kind in ("EVAL_TABLE_CONTENT", "WAIT_FOR_SQL"):
            return _query(run, entry)
        elif kind not in INERT:
            run.findings.note(f"entries of the type {kind} are not traced")
    except UnreadableError as error:
        run.findings.note(f"the file that it names cannot be read: {error}")
    return None


def _sql(run: Run, entry: Element) -> None:
    sql = text(entry, "sql")
    if is_on(entry, "sqlfromfile"):
        path = run.caller.named(run, text(entry, "sqlfilename"))
        sql = read_text(path) if path else ""
    run.session(entry).run(run.fill(sql))


def _set_variables(run: Run, entry: Element) -> None:
    if (file := text(entry, "filename")) and (path := run.caller.named(run, file)):
        run.export(read_properties(path))
    for each in entry.findall("fields/field"):
        run.export({text(each, "variable_name"): run.fill(text(each, "variable_value"))})


def _query(run: Run, entry: Element) -> Rows | None:
    if is_on(entry, "is_custom_sql"):
        rows = run.session(entry).run(run.fill(text(entry, "custom_sql")))
        return rows if is_on(entry, "add_rows_result") else None
    _touch(run, entry, text(entry, "tablename"), text(entry, "schemaname"), None)
    return None


def _touch(run: Run, entry: Element, name: str, schema: str, written: Rows | None) -> None:
    named = dataset_named(run.fill(name), run.fill(schema))
    if table := run.findings.locate(named, run.session(entry).connection):
        if written:
            run.findings.write(table, written)
        else:
            run.findings.read(table)
