"""A profile on the terminal."""

from etl_assets.cli.terminal import out, print_grid
from etl_assets.files.import_file import counted
from etl_assets.profiling.columns import ColumnProfile
from etl_assets.profiling.joins import JoinProfile, JoinSide
from etl_assets.profiling.profile import Profile

HEADINGS = ("column", "type", "nulls", "empty", "distinct", "length", "min", "max")
WIDEST_VALUE = 25
TOP_SHOWN = 3


def print_profile(profile: Profile) -> None:
    out.print(f"{profile.table}: {counted(profile.rows, 'row')}", style="bold")
    if profile.rows:
        _print_columns(profile.columns)
        keys = "; ".join(" + ".join(key) for key in profile.candidate_keys)
        out.print(f"\nCandidate keys: {keys or 'none found'}.")
    if profile.undeclared:
        records = counted(profile.payloads_read, "record")
        out.print(f"\nFields with no column, in the newest {records}", style="bold")
        _print_columns(profile.undeclared)
    if profile.join:
        _print_join(profile.join)


def _print_columns(columns: list[ColumnProfile]) -> None:
    print_grid(HEADINGS, map(_cells, columns))
    if repeating := [it for it in columns if it.top]:
        out.print("\nTop values:")
        width = max(len(_printable(it.name)) for it in repeating)
        for it in repeating:
            top = "   ".join(f"{_printable(f.value)} ({f.count:,})" for f in it.top[:TOP_SHOWN])
            out.print(f"  {_printable(it.name):<{width}}  {top}")


def _cells(column: ColumnProfile) -> list[str]:
    counts = (column.nulls, column.empties, column.distinct)
    ends = ("" if end is None else _printable(end) for end in (column.min, column.max))
    return [
        _printable(column.name),
        column.type,
        *("" if count is None else f"{count:,}" for count in counts),
        "" if column.longest is None else f"{column.shortest}-{column.longest}",
        *(("hidden", "hidden") if column.is_hidden else ends),
    ]


def _print_join(join: JoinProfile) -> None:
    pairs = zip(join.left.columns, join.right.columns, strict=True)
    on = " and ".join(f"{own} = {other}" for own, other in pairs)
    cardinality = join.cardinality or "nothing matches"
    out.print(f"\nJoin with {join.right.table} on {on}: {cardinality}", style="bold")
    print_grid(
        ("table", "rows", "NULL key", "matched", "match rate", "most matches", "rows when joined"),
        map(_side_cells, (join.left, join.right)),
    )
    for side in (join.left, join.right):
        if side.unmatched_keys:
            keys = "; ".join(key if key.isprintable() else repr(key) for key in side.unmatched_keys)
            out.print(f"Unmatched in {side.table}, such as: {keys}")


def _side_cells(side: JoinSide) -> list[str]:
    # Rounded down, so that 100% means every row.
    keyed = side.rows - side.null_keys
    rate = f"{1000 * side.matched // keyed / 10}%" if keyed else ""
    counts = (side.rows, side.null_keys, side.matched)
    matches = (side.most_matches, side.joined_rows)
    return [side.table, *(f"{n:,}" for n in counts), rate, *(f"{n:,}" for n in matches)]


def _printable(text: str) -> str:
    shown = text if text.isprintable() and text.strip() else repr(text)
    return shown if len(shown) <= WIDEST_VALUE else shown[: WIDEST_VALUE - 1] + "…"
