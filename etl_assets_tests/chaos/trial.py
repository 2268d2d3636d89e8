"""One fault, from the hall's edits before it to the judgement after the next run."""

import time
from contextlib import contextmanager, suppress

from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import advisory_lock, connect
from etl_assets_tests.chaos import judge
from etl_assets_tests.chaos.reader import PAUSE, WATCHED, Reader
from etl_assets_tests.chaos.runs import Command, DaemonRun
from etl_assets_tests.daemon import PATIENCE, etl_up, wait_for

STEPS = "select count(*) from etl_admin.table_run"
WRITES = "select last_value - (not is_called)::integer from public.writes"
AT_WORK = """
    select count(*) from etl_admin.run
    where started_at > $1 and cardinality(loads || checks) > (
        select count(*) from etl_admin.table_run where run_id = run.run_id and status <> 'running'
    ) and exists (select from etl_admin.table_run where run_id = run.run_id)
"""
IS_WRITING = "select count(backend_xid) > 0 from pg_stat_activity where application_name = ''"


def reconnect(rig):
    if rig.connection:
        rig.connection.close()
    rig.connection = connect(f"{rig.variables['pg_dsn']} application_name=judge")


def finance_tables(catalog):
    """The watched tables and all that they are built from."""
    names = {table.partition(".")[2] for table in WATCHED}
    for table in reversed(catalog.of(DerivedTable).values()):
        if table.name in names:
            names |= set(table.parents)
    return {name for name in names if isinstance(catalog[name], OdsTable | DerivedTable)}


class Trial:
    """A fault in an `etl` command."""

    def __init__(self, cluster, rig, hall, rng, *, is_whole):
        self.cluster, self.rig, self.hall, self.rng = cluster, rig, hall, rng
        catalog = rig.catalog
        self._is_whole = is_whole
        self._names = (
            {*catalog.of(OdsTable), *catalog.of(DerivedTable)}
            if is_whole
            else finance_tables(catalog)
        )
        self.entities = [
            t for t in catalog.of(OdsTable).values() if t.name in self._names and not t.is_tickets
        ]
        self.reader = Reader(cluster.dsn, hall)
        self.was_writing = False
        self._runs = []
        self._began = rig.value("select now()")
        self._steps, self._writes = rig.value(STEPS), rig.value(WRITES)

    def hold(self, fault):
        """Returns whether the fault struck. Raises if the warehouse did not stand up to it."""
        self.hall.carry_on(self.rng)
        self.reader.allow_the_present()
        self.rig.sim.requests.clear()
        with self.reader, self._surroundings():
            has_struck = fault(self)
            has_claimed_success = self._runs[-1].succeeds()
            reconnect(self.rig)
            if has_claimed_success:
                judge.assert_equals_the_hall(self.rig, self.hall, self._names)
            self._recover()
        self.reader.assert_saw_only_whole_days()
        judge.assert_equals_the_hall(self.rig, self.hall, self._names)
        judge.assert_nothing_is_left(self.rig, self._names)
        judge.assert_equals_a_rebuild(self.rig, self._names)
        return has_struck

    @contextmanager
    def _surroundings(self):
        try:
            yield
        finally:
            for run in self._runs:
                if isinstance(run, Command):
                    run.kill()

    def _recover(self):
        judge.assert_what_is_stale_is_owed(self.rig, self.hall, self._names)
        run = self.start_a_command(is_later=True)
        assert run.succeeds(), f"The next run failed.\n{run.said()}"

    def start(self, **variables):
        return self.start_a_command(**variables)

    def start_a_command(self, **options):
        days = self.hall.span
        tables = [] if self._is_whole else [f"--table={name}" for name in sorted(self._names)]
        arguments = ["run", f"--start={days.first}", f"--end={days.last}", *tables]
        self._runs.append(Command(self.rig, arguments, **options))
        return self._runs[-1]

    def wait_until(self, run, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition() and not run.is_over():
            assert time.monotonic() < deadline, f"The run makes no progress.\n{run.said()}"
            time.sleep(0.01)

    def reach_a_moment(self, run):
        """Waits until shortly after a random step begins, or for the middle of a random write.
        Returns whether the run is still at work."""
        if self.rng.random() < 0.5:
            counter, count = STEPS, self._steps + self.rng.randrange(1, len(self._names))
        else:
            counter, count = WRITES, self._writes + self.rng.randint(1, len(WATCHED))
        self.wait_until(run, lambda: self.rig.value(counter) >= count)
        time.sleep(self.rng.uniform(0, PAUSE))
        self.was_writing = self.rig.value(IS_WRITING)
        return self.runs_at_work() > 0

    def runs_at_work(self):
        """Those that have begun a step, and have not ended them all."""
        return self.rig.value(AT_WORK, self._began)

    @contextmanager
    def holding_back(self, run):
        """Enters when the run has come to a watched table, and keeps it from writing there."""
        name = self.rng.choice(list(WATCHED)).partition(".")[2]
        is_waiting = "select count(*) from pg_locks where locktype = 'advisory' and not granted"
        with advisory_lock(self.rig.connection, name):
            self.wait_until(run, lambda: self.rig.value(is_waiting))
            yield


class DaemonTrial(Trial):
    """A fault in a run under `etl up`, which must itself live through it."""

    @contextmanager
    def _surroundings(self):
        with super()._surroundings(), etl_up(self.rig) as self._daemon:
            yield

    def _ui_answers(self):
        """Each of the web server's three pools fails one request after losing its connections."""
        with suppress(AssertionError, KeyError):
            self._daemon.graphql("{ assetsOrError { ... on AssetConnection { nodes { id } } } }")
            return self._daemon.runs() and self._daemon.sensor_says()
        return False

    def start(self):
        self._runs.append(DaemonRun(self._daemon, self.rig, self.hall.span))
        return self._runs[-1]

    def _recover(self):
        wait_for(self._ui_answers)
        run, rig = self.start(), self.rig
        assert run.succeeds(), f"The next run failed.\n{run.said()}"
        # The sensor may have launched runs of its own meanwhile.
        wait_for(
            lambda: (
                "Nothing to repair" in self._daemon.sensor_says()
                and not rig.rows(judge.UNFINISHED)
                and not ledger.owed(rig.connection)
            )
        )
