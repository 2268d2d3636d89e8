"""Runs tables' examples, and the traps on the rows of each example and of the warehouse."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from queue import SimpleQueue

from etl_assets.errors import EtlError, UsageError
from etl_assets.examples.cells import typed_row
from etl_assets.examples.differences import from_expected, repeated_keys
from etl_assets.examples.example_file import Example, find_example_files, read_examples
from etl_assets.examples.given import load_example
from etl_assets.examples.outcome import Outcome, TableResult
from etl_assets.examples.sample import NoSampleError, load_sample
from etl_assets.examples.sandbox import Sandbox, open_sandbox
from etl_assets.examples.traps import Traps, trap_names
from etl_assets.project import Project
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.connection import Connection, connect, scalar, warehouse_dsn
from etl_assets.warehouse.personal import personal_columns
from etl_assets.warehouse.table_rows import validate

SAMPLE = "a sample of the warehouse"
BUILDING = "building"
NO_DATA = "there is too little data"
# Behind a pooler, the id that the driver was told is not the server's.
SESSION_ID = "select pg_backend_pid()"
WEIGHTS = ("untried", "passed", "failed")


def run_tests(project: Project, names: Sequence[str] = ()) -> Iterator[TableResult]:
    """Of the named tables, or of all DWD and DWS tables."""
    catalog, settings = project.catalog, project.settings
    derived = catalog.of(DerivedTable)
    for name in names:
        if catalog[name].name not in derived:
            raise UsageError(f"{name} is not a DWD or DWS table, so it has no SQL to test.")
    files = find_example_files(catalog, settings.etl_tables_dir)
    examples = {
        name: [example for path in files[name] for example in read_examples(path)]
        for name in names or derived
    }
    dsn = warehouse_dsn(settings)
    threads = min(settings.etl_processes, len(examples))
    idle: SimpleQueue[tuple[Sandbox, Connection]] = SimpleQueue()

    def test(name: str) -> TableResult:
        sandbox, warehouse = idle.get()
        try:
            personal = personal_columns(catalog, derived[name])
            return _test(sandbox, warehouse, derived[name], examples[name], personal)
        finally:
            idle.put((sandbox, warehouse))

    with ExitStack() as stack:
        sessions: list[int] = []
        for _ in range(threads):
            sandbox = stack.enter_context(open_sandbox(dsn, catalog, settings.calendar))
            warehouse = stack.enter_context(connect(dsn))
            idle.put((sandbox, warehouse))
            sessions += (scalar(it, SESSION_ID) for it in (sandbox.connection, warehouse))
        for name in examples:
            validate(sandbox.connection, derived[name], settings.calendar)
        # Threads are enough, since Postgres does over half of the work.
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        try:
            yield from pool.map(test, examples)
        except BaseException:
            # Ctrl-C does not reach a thread, but the end of its session does.
            with suppress(EtlError), connect(dsn) as connection:
                connection.execute("select pg_terminate_backend(unnest($1::int[]))", [sessions])
            raise


def _test(
    sandbox: Sandbox,
    warehouse: Connection,
    table: DerivedTable,
    examples: list[Example],
    personal: set[str],
) -> TableResult:
    outcomes: list[Outcome] = []
    sprung: list[Outcome] = []
    for example in examples:
        outcome, traps = run_example(sandbox, table, example)
        outcomes.append(outcome)
        sprung += traps
    no_sample = None
    try:
        with sandbox.undone():
            load_sample(sandbox, warehouse, table)
            built = sandbox.build(table, sandbox.kept(table))
            if repeated := repeated_keys(table, built, personal):
                sprung.append(Outcome.of(BUILDING, repeated, SAMPLE))
            found = Traps(sandbox, table, built, personal).outcomes()
            sprung += (replace(it, place=SAMPLE) for it in found)
    except NoSampleError as error:
        no_sample = str(error)
    except EtlError as error:
        sprung.append(Outcome.of(BUILDING, [str(error)], SAMPLE))

    names = trap_names(sandbox, table)
    sprung += (Outcome(name, "untried", [NO_DATA]) for name in names)
    by_trap = dict.fromkeys([*names, *(outcome.name for outcome in sprung)])
    return TableResult(table.name, outcomes, [_verdict(it, sprung) for it in by_trap], no_sample)


def _verdict(name: str, outcomes: list[Outcome]) -> Outcome:
    """The first failure, which is an example's if any is, and so the easiest to read."""
    own = (outcome for outcome in outcomes if outcome.name == name)
    found = max(own, key=lambda outcome: WEIGHTS.index(outcome.status))
    return found if found.status == "failed" else replace(found, place=None)


def run_example(
    sandbox: Sandbox, table: DerivedTable, example: Example
) -> tuple[Outcome, list[Outcome]]:
    place = f"{example.file}:{example.line}"
    try:
        with sandbox.undone():
            slot = sandbox.slots[table.name]
            expected = [typed_row(sandbox, example, slot, row) for row in example.expect]
            load_example(sandbox, table, example, expected)
            built = sandbox.build(table, sandbox.kept(table))
            traps = [replace(it, place=place) for it in Traps(sandbox, table, built).outcomes()]
    except UsageError:
        raise
    except EtlError as error:
        return Outcome.of(example.about, [str(error)], place), []
    return Outcome.of(example.about, from_expected(table, example, expected, built), place), traps
