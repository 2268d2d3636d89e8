"""Says how two sets of a table's rows differ."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter

from etl_assets.examples.cells import NULL, TypedRow
from etl_assets.examples.example_file import Example
from etl_assets.examples.sandbox import Row
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.ddl import row_key

ROWS_SHOWN = 3
HIDDEN = "****"


def from_expected(
    table: DerivedTable, example: Example, expected: list[TypedRow], built: list[Row]
) -> list[str]:
    """The order of rows is free, and each expected row takes a row of its own."""
    actual = sorted((_named(table, row) for row in built), key=lambda row: _key(table, row))
    lines = [*repeated_keys(table, built), *_refusals(table, actual)]
    taken = _matching(table, expected, actual)
    answers = {row: actual[at] for at, row in taken.items()}
    for at, (written, row) in enumerate(zip(example.expect, expected, strict=True)):
        if at not in answers:
            lines.append(f"line {written.line}: missing row {_cells(row, list(row))}")
        elif wrong := _differing(row, answers[at]):
            lines.append(f"row {_key(table, answers[at])}")
            lines += (
                f"  line {written.cells[name].line}: {name} is {_shown(answers[at][name])}, "
                f"expected {_shown(row[name])}"
                for name in wrong
            )
    if not example.is_partial:
        others = [row for at, row in enumerate(actual) if at not in taken]
        names = list(dict.fromkeys([*row_key(table), *(name for row in expected for name in row)]))
        lines += _first_few([f"unexpected row {_cells(row, names)}" for row in others])
    return lines


def between_builds(
    table: DerivedTable,
    first: list[Row],
    second: list[Row],
    labels: tuple[str, str],
    hidden: Collection[str],
) -> list[str]:
    one, other = Counter(first), Counter(second)
    # Unlike the counters themselves, their items are compared without a loop in Python.
    if one.items() == other.items():
        return []
    by_key: dict[str, list[TypedRow | None]] = defaultdict(lambda: [None, None])
    for side, rows in enumerate((one - other, other - one)):
        for row in rows:
            by_key[_key(table, _named(table, row))][side] = _named(table, row)
    lines = []
    for _, (a, b) in sorted(by_key.items()):
        if a and b:
            name = _differing(a, b)[0]
            was, now = (_shown(_hiding(row, hidden)[name]) for row in (a, b))
            problem = f"{name} is {was} {labels[0]}, but {now} {labels[1]}"
        else:
            problem = f"it is there {labels[a is None]}, but not {labels[b is None]}"
        lines.append(f"row {_key(table, _hiding(a or b or {}, hidden))}: {problem}")
    return _first_few(lines)


def repeated_keys(table: DerivedTable, rows: list[Row], hidden: Collection[str] = ()) -> list[str]:
    names = [column.name for column in table.columns]
    key_of = itemgetter(*map(names.index, row_key(table)))
    copies = Counter(map(key_of, rows))
    repeated = {key_of(row): row for row in rows if copies[key_of(row)] > 1}
    return _first_few(
        [
            f"{copies[key]} rows have the key {_key(table, _hiding(_named(table, row), hidden))}"
            for key, row in repeated.items()
        ]
    )


def _matching(
    table: DerivedTable, expected: list[TypedRow], actual: list[TypedRow]
) -> dict[int, int]:
    """The expected row that each actual one answers: exactly where possible, or else by its key."""
    fits = [[at for at, it in enumerate(actual) if not _differing(row, it)] for row in expected]
    taken: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        # A free row first. Failing that, one whose taker can move to another.
        for at in sorted(fits[row], key=lambda at: at in taken):
            if at not in tried:
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = row
                    return True
        return False

    key = set(row_key(table))
    for row in [row for row in range(len(expected)) if not place(row, set())]:
        wrong = {at: _differing(expected[row], it) for at, it in enumerate(actual)}
        alike = (at for at, names in wrong.items() if key.isdisjoint(names))
        fits[row] = [at for _, at in sorted((len(wrong[at]), at) for at in alike)]
        place(row, set())
    return taken


def _refusals(table: DerivedTable, rows: list[TypedRow]) -> Iterator[str]:
    """What would fail a real build, whatever the example expects."""
    for name in dict.fromkeys([*row_key(table), *filter(None, [table.day])]):
        if any(row[name] is None for row in rows):
            yield f"{name} is NULL, which a key or a day may not be; give the column it comes from"
    days = {row[table.day] for row in rows} if table.day else set()
    if table.grain == "month" and any(day and not day.endswith("-01") for day in days):
        yield f"at month grain, {table.day} must be the 1st of the month"


def _named(table: DerivedTable, row: Row) -> TypedRow:
    return {column.name: value for column, value in zip(table.columns, row, strict=True)}


def _hiding(row: TypedRow, hidden: Collection[str]) -> TypedRow:
    return {name: value and HIDDEN if name in hidden else value for name, value in row.items()}


def _differing(named: TypedRow, whole: TypedRow) -> list[str]:
    return [name for name, value in named.items() if whole[name] != value]


def _key(table: DerivedTable, row: TypedRow) -> str:
    return _cells(row, row_key(table))


def _cells(row: TypedRow, names: Sequence[str]) -> str:
    return ", ".join(f"{name} = {_shown(row[name])}" for name in names)


def _shown(value: str | None) -> str:
    if value is None:
        return NULL
    return value if value and value.isprintable() and value == value.strip() else repr(value)


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - ROWS_SHOWN
    return lines[:ROWS_SHOWN] + ([f"and {more:,} more"] if more > 0 else [])
