"""Faults that a table can have whatever it means, sought in the rows that the sandbox holds.

Each trap builds the table in another way and expects the same rows. It passes only where the
rows at hand would have let it fail.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from etl_assets.days import ALL_DAYS, ONE_DAY, DayRange, merged, without
from etl_assets.errors import EtlError
from etl_assets.examples.differences import between_builds
from etl_assets.examples.outcome import Outcome
from etl_assets.examples.sandbox import Row, Sandbox, Slot, read_inputs
from etl_assets.tables.spec import LOADED_DAYS, ConfigTable, DerivedTable, Reach
from etl_assets.warehouse.connection import quoted, scalar
from etl_assets.warehouse.reach import reached, whole_periods

ORDER, DAY_BY_DAY, REACH = "input order", "day by day", "reach"
# Grouped rows come in the order of the plan rather than of the input, so the plan changes too.
REORDERINGS = {
    "reversed": ("ctid desc", "on"),
    "shuffled": ("md5(ctid::text)", "on"),
    "shuffled again": ("md5(ctid::text) desc", "off"),
}
MOST_PERIODS = 45
ARBITRARY = "the result depends on input order"
INSISTS = "the table does not build with days missing from that input"


def trap_names(sandbox: Sandbox, table: DerivedTable) -> list[str]:
    reaches = (f"{REACH} of {name}" for name in _narrow_reaches(sandbox, table))
    return [ORDER, *([DAY_BY_DAY] if table.day else []), *reaches]


def _narrow_reaches(sandbox: Sandbox, table: DerivedTable) -> dict[str, Reach]:
    """Any other input owes every day whenever it changes, so its reach cannot be wrong."""
    return {
        name: reach
        for name, reach in read_inputs(table).items()
        if reach.kind != "all"
        if sandbox.slots[name].day or isinstance(sandbox.slots[name].table, ConfigTable)
    }


@dataclass(frozen=True)
class Traps:
    sandbox: Sandbox
    table: DerivedTable
    # One build of all days.
    whole: list[Row]
    # Columns whose values a failure must not quote.
    hidden: Collection[str] = ()

    def outcomes(self) -> Iterator[Outcome]:
        """Those for which there is too little data are left out."""
        order = self._order()
        found = [order]
        if order and order.status == "failed":
            # The others would blame the days for differences that are arbitrary.
            others = trap_names(self.sandbox, self.table)[1:]
            found += (Outcome(name, "untried", [ARBITRARY]) for name in others)
        elif self.table.day:
            found.append(self._day_by_day())
            reaches = _narrow_reaches(self.sandbox, self.table)
            found += (self._reach(self.sandbox.slots[name], it) for name, it in reaches.items())
        return filter(None, found)

    def _order(self) -> Outcome | None:
        connection = self.sandbox.connection
        inputs = [self.sandbox.slots[name] for name in read_inputs(self.table)]
        data = [it for it in inputs if not isinstance(it.table, ConfigTable)]
        data = [it for it in data if it.name != LOADED_DAYS] or inputs
        sizes = (scalar(connection, f"select count(*) from {it.scratch}") for it in data)
        if not self.whole or max(sizes, default=0) < 2:
            return None
        for name, (order, hashing) in REORDERINGS.items():
            with self.sandbox.undone():
                connection.execute(
                    f"set local enable_hashagg = {hashing}; set local enable_hashjoin = {hashing}"
                )
                for slot in inputs:
                    connection.execute(f"""
                        with moved as (delete from {slot.scratch} returning *, ctid)
                        insert into {slot.scratch} ({quoted(slot.names)}) overriding system value
                        select {quoted(slot.names)} from moved order by {order}
                    """)
                rows = self.sandbox.build(self.table, self._kept)
            labels = ("at first", f"when {name}")
            if lines := between_builds(self.table, self.whole, rows, labels, self.hidden):
                advice = "End each ORDER BY or sort with a key, so that no two rows tie."
                return Outcome.of(ORDER, [*lines, advice])
        return Outcome.of(ORDER, [])

    def _day_by_day(self) -> Outcome | None:
        with_inputs = {day for slot in self._dated_inputs for day in self._days_of(slot)}
        periods = sorted({self._period(day) for day in {*self._days_built, *with_inputs}})
        periods = periods[-MOST_PERIODS:]
        parts = [part for period in periods for part in self.sandbox.kept(self.table, period)]
        together = self._on(self.whole, parts)
        rows = self.sandbox.build(self.table, parts)
        labels = ("in one build", f"when each {self.table.grain} is built alone")
        if lines := between_builds(self.table, together, rows, labels, self.hidden):
            advice = "Read every input row that a day needs, also from before :first_day."
            return Outcome.of(DAY_BY_DAY, [*lines, advice])
        return Outcome.of(DAY_BY_DAY, []) if len(set(map(self._day, together))) > 1 else None

    def _reach(self, slot: Slot, reach: Reach) -> Outcome | None:
        """Takes days away from an input. No day that the ledger would not owe may change."""
        name, outcome = f"{REACH} of {slot.name}", None
        for removed in self._removals(slot):
            owed = whole_periods(self.table, reached(reach, [removed]))
            not_owed = without([ALL_DAYS], owed)
            try:
                with self.sandbox.undone():
                    self._remove(slot, removed)
                    rebuilt = self.sandbox.build(self.table, self._kept)
            except EtlError:
                outcome = outcome or Outcome(name, "untried", [INSISTS])
                continue
            left, wanted = self._on(self.whole, not_owed), self._on(rebuilt, not_owed)
            labels = ("as left", "in a rebuild")
            if lines := between_builds(self.table, left, wanted, labels, self.hidden):
                cause = f"Without its rows of {removed}, days change that would not be built again:"
                return Outcome.of(name, [cause, *lines, f"Widen {slot.name} under [reach]."])
            # Too narrow a reach shows on the days after it, or before it if it has no end.
            beyond = left if reach.kind == "later" else self._on(left, not_owed[-1:])
            if beyond and set(rebuilt) != set(self.whole):
                outcome = Outcome.of(name, [])
        return outcome

    def _removals(self, slot: Slot) -> list[DayRange]:
        """One day shows where an effect ends, and half of them finds effects that are rare."""
        days = self._days_of(slot) if slot.day else self._days_built
        if slot.name == LOADED_DAYS:
            # A load that adds a first or last day owes more than its reach.
            days = days[1:-1]
        if not days:
            return []
        first, middle, last = days[0], days[len(days) // 2], days[-1]
        ends = ((first, first), (middle, middle), (first, middle), (middle, last))
        ranges = (DayRange(*pair) for pair in ends)
        return list(dict.fromkeys(it.whole_months() if slot.is_monthly else it for it in ranges))

    def _remove(self, slot: Slot, days: DayRange) -> None:
        execute, ends = self.sandbox.connection.execute, [days.first, days.last]
        if slot.day:
            execute(f'delete from {slot.scratch} where "{slot.day}" between $1 and $2', ends)
            return
        rest = quoted(name for name in slot.names if not name.startswith("effective_"))
        execute(
            f"""
            with rule as (delete from {slot.scratch} returning *)
            insert into {slot.scratch} ({rest}, effective_from, effective_to)
            select {rest}, since, till from rule, lateral (
                values (effective_from, least(effective_to, $1::date)),
                    (greatest(effective_from, $2::date), effective_to)
            ) as piece (since, till)
            where since <= coalesce(till, since)
            """,
            [days.first - ONE_DAY, days.last + ONE_DAY],
        )

    @cached_property
    def _kept(self) -> list[DayRange]:
        return self.sandbox.kept(self.table)

    @cached_property
    def _days_built(self) -> list[date]:
        return sorted(date.fromisoformat(day) for day in set(map(self._day, self.whole)) if day)

    @property
    def _dated_inputs(self) -> list[Slot]:
        return [slot for name in read_inputs(self.table) if (slot := self.sandbox.slots[name]).day]

    def _days_of(self, slot: Slot) -> list[date]:
        query = f'select distinct "{slot.day}" from {slot.scratch} order by 1'
        return [day for (day,) in self.sandbox.connection.execute(query) if day]

    def _period(self, day: date) -> DayRange:
        return whole_periods(self.table, [DayRange(day, day)])[0]

    @cached_property
    def _day_at(self) -> int:
        return [column.name for column in self.table.columns].index(self.table.day or "")

    def _day(self, row: Row) -> str:
        return row[self._day_at] or ""

    def _on(self, rows: list[Row], days: list[DayRange]) -> list[Row]:
        ends = [(str(it.first), str(it.last)) for it in merged(days)]
        at = self._day_at
        found = {row[at] for row in rows}
        inside = {day for day in found if any(a <= (day or "") <= b for a, b in ends)}
        return [row for row in rows if row[at] in inside]
