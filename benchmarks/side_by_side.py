"""Times this product and Dagster + dlt + dbt in turn, as docs/performance.md describes."""

import argparse
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from statistics import median

from peer_project import shared_tables, write_peer
from stopwatch import ETL, Stopwatch, simulated_warehouse

from etl_assets.orchestration.dagster_internals import EVENT_SWITCHES
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import SCD2_COLUMNS
from etl_assets.warehouse.connection import connect, quoted, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster

HERE = Path(__file__).resolve().parent
CATALOG = load_catalog()
SAME_TABLES = ["--layer=ods", *(f"--table={table.name}" for table in shared_tables(CATALOG))]
SPAN_OF_STEPS = """
    select extract(epoch from max(ended_at) - min(started_at)) from etl_admin.table_run
    group by run_id order by max(ended_at) desc limit 1
"""
# Our seconds and the other side's, for each round.
Times = dict[str, list[tuple[float, float]]]


class Contest:
    def __init__(self, watch: Stopwatch, peer_python: Path) -> None:
        self.times: Times = defaultdict(list)
        self._watch, self._peer_python = watch, peer_python
        self._history, self._new_day = (
            (watch.days.first, watch.days.last - timedelta(1)),
            watch.days.last,
        )
        self._cluster = EmbeddedCluster(watch.home)
        self._server = connect(self._cluster.start())

    def prepare(self) -> None:
        """Untimed: our schema, both sides' configuration, dbt's manifest, and every reply."""
        watch = self._watch
        self._server.execute("create database seeded")
        for command in (["seed", "--example"], ["run", "--table", "import_expenses"]):
            watch.run([ETL, *command], PG_DSN=self._dsn("seeded"))
        write_peer(
            watch.home, CATALOG, watch.simulator.site_ids[0], self._history[0], self._dsn("peer")
        )
        dbt = self._peer_python.with_name("dbt")
        watch.run([dbt, "parse", "--project-dir", "dbt", "--profiles-dir", "dbt"])
        with self._empty_databases():
            for first, last in (self._history, (self._new_day, self._new_day)):
                self._close(last)
                self._our_ods(first, last)

    def records_into_ods(self) -> None:
        with self._empty_databases():
            self._close(self._history[1])
            for work in ("Records into ODS", "Records into ODS, unchanged"):
                ours = self._our_ods(*self._history)
                theirs = self._peer("peer_extract.py", *self._history)[1]
                self._note(work, ours, float(theirs))

    def api_to_dws(self) -> None:
        first, last = self._history
        with self._empty_databases():
            self._close(last)
            ours = self._ours(ETL, "run", "--start", first, "--end", last, *SAME_TABLES)[0]
            theirs = self._peer("peer_run.py", first, last)[0]
            self._require_same_figures()
            self._ours(ETL, "run", "--layer", "dwd", "--layer", "dws", "--end", last)
            self._close(self._new_day)
            our_day = self._ours(ETL, "run", "--end", self._new_day)[0]
            their_day = self._peer("peer_run.py", self._new_day, self._new_day)[0]
            self._require_same_figures()
            bookkeeping = float(self._peer("peer_run.py", first, last, "--idle")[1])
        self._note("The whole history", ours, theirs)
        # Our own bookkeeping is a few seconds, spread over processes, and is left in.
        self._note("The same, less the peer's bookkeeping", ours, theirs - bookkeeping)
        self._note("One new day", our_day, their_day)

    def _our_ods(self, first: date, last: date) -> float:
        """From the first step to the last, as dlt is timed without its start."""
        self._ours(ETL, "run", "--layer", "ods", "--start", first, "--end", last)
        with connect(self._dsn("ours")) as connection:
            return float(scalar(connection, SPAN_OF_STEPS))

    def _close(self, day: date) -> None:
        self._watch.simulator.stand_still(datetime.combine(day + timedelta(1), time(8)))

    def _ours(self, *command: object) -> tuple[float, str]:
        return self._run("ours", command)

    def _peer(self, script: str, *arguments: object) -> tuple[float, str]:
        dsn = self._dsn("peer")
        storage = dsn.replace("postgresql", "postgresql+psycopg2", 1)
        return self._run(
            "peer",
            (self._peer_python, HERE / "peer" / script, *arguments),
            DAGSTER_HOME=str(self._watch.home / "dagster"),
            ETL_DAGSTER_PG_URL=f"{storage}&options=-c%20search_path%3Ddagster",
            DAGSTER_EVENT_BATCH_SIZE="1000",
            **EVENT_SWITCHES,
        )

    def _run(self, side: str, command: tuple[object, ...], **settings: str) -> tuple[float, str]:
        # Neither side pays for what the other left unwritten.
        self._server.execute("checkpoint")
        cost = self._watch.run(command, PG_DSN=self._dsn(side), **settings)
        return cost.seconds, cost.output

    def _note(self, work: str, ours: float, theirs: float) -> None:
        self.times[work].append((ours, theirs))
        print(f"    {work}: {ours:.1f} s against {theirs:.1f} s", flush=True)

    def _dsn(self, database: str) -> str:
        """dlt insists on a password and a host. The socket in the query is what counts."""
        return self._cluster.dsn.replace("@:5432/postgres?", f":unused@localhost/{database}?")

    @contextmanager
    def _empty_databases(self) -> Iterator[None]:
        for side in ("ours", "peer"):
            self._server.execute(f"create database {side} template seeded")
        # What our connections set for themselves.
        for setting in ("jit = off", "work_mem = '64MB'", "temp_buffers = '64MB'"):
            self._server.execute(f"alter database peer set {setting}")
        yield
        for side in ("ours", "peer"):
            self._server.execute(f"drop database {side} with (force)")
        shutil.rmtree(self._watch.home / "dlt", ignore_errors=True)

    def _require_same_figures(self) -> None:
        digest = "select array[count(*), sum(hashtextextended(row({})::text, 0))] from {}"
        differing: list[str] = []
        with connect(self._dsn("ours")) as ours, connect(self._dsn("peer")) as peer:
            for table in shared_tables(CATALOG):
                columns = quoted(c.name for c in table.columns if c not in SCD2_COLUMNS)
                current = " where scd2_is_current = 1" * table.is_scd2
                own = scalar(ours, digest.format(columns, table.relation + current))
                other = scalar(peer, digest.format(columns, f"peer.{table.name}{current}"))
                differing += [table.name] * (own != other)
        if differing:
            sys.exit(f"The two sides differ in {', '.join(differing)}.")


def print_ratios(times: Times) -> None:
    print(f"{'Work':<40}{'Ours':>9}{'Other':>9}{'Ratio':>8}  Spread")
    for work, pairs in times.items():
        ours, theirs = map(median, zip(*pairs, strict=True))
        ratios = sorted(other / own for own, other in pairs)
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{work:<40}{ours:7.1f} s{theirs:7.1f} s{median(ratios):8.2f}  {spread}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("--days", type=int, default=550)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with simulated_warehouse(options.days + 1) as watch:
        contest = Contest(watch, options.peer_python.absolute())
        contest.prepare()
        for number in range(1, options.rounds + 1):
            print(f"Round {number}")
            contest.records_into_ods()
            contest.api_to_dws()
    print_ratios(contest.times)


if __name__ == "__main__":
    main()
