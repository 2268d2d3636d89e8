"""Finds the table or column that a person names."""

from collections import defaultdict
from difflib import get_close_matches
from pathlib import PurePath

from etl_assets.errors import UsageError
from etl_assets.lineage.graph import Graph, Spot, full_name
from etl_assets.lineage.model import Dataset, Kind

MAX_LISTED = 15


class Names:
    """A table is `[schema.]table[@database]`, in any letter case, and a column follows a dot."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._tables: dict[str, set[Dataset]] = defaultdict(set)
        for dataset in graph.nodes:
            self.add(dataset)

    def add(self, dataset: Dataset) -> None:
        names = {dataset.name, str(dataset), full_name(dataset)}
        if dataset.database:
            names.add(f"{dataset.name}@{dataset.database}")
        if dataset.kind in (Kind.ENDPOINT, Kind.REPORT):
            path = PurePath(dataset.database, dataset.name)
            names |= {
                path.stem,
                *(str(PurePath(*path.parts[at:])) for at in range(len(path.parts))),
            }
        node = self._graph.nodes[dataset]
        if node.relation and node.layer in ("ods", "import"):
            names |= {f"{dataset.name}_current", f"{dataset}_current"}
        for name in names:
            self._tables[name.casefold()].add(dataset)

    def tables(self, text: str) -> list[Dataset]:
        found = sorted(self._tables.get(text.casefold(), ()))
        # Otherwise a table with no schema or database could never be told from its namesakes.
        exact = [each for each in found if full_name(each).casefold() == text.casefold()]
        return exact or found

    def column(self, dataset: Dataset, text: str) -> str | None:
        columns = self._graph.nodes[dataset].columns
        wanted = text.casefold()
        # A report's cell needs no sheet's name if only one sheet has it.
        found = [name for name in columns if name.casefold() == wanted] or [
            name for name in columns if name.casefold().endswith(f"!{wanted}")
        ]
        return found[0] if len(found) == 1 else None

    def find(self, text: str) -> Spot:
        text = text.strip()
        splits = [
            (dataset, text[at + 1 :])
            for at in range(len(text))
            if text[at] == "."
            for dataset in self.tables(text[:at])
        ]
        found = [Spot(dataset) for dataset in self.tables(text)] or [
            Spot(dataset, column)
            for dataset, rest in splits
            if (column := self.column(dataset, rest))
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"{text} could be any of these. Name one:{self.listed(found)}")
        if splits:
            dataset, rest = splits[-1]
            columns = list(self._graph.nodes[dataset].columns)
            close = get_close_matches(rest, columns)
            hint = (
                f"Did you mean {' or '.join(close)}?" if close else f"It has {', '.join(columns)}."
            )
            raise UsageError(
                f"{self._graph.label(dataset)} has no column {rest}. {hint * bool(columns)}".strip()
            )
        raise UsageError(f"There is no table {text}.{self._hint(text)}")

    def listed(self, spots: list[Spot]) -> str:
        lines = [self._graph.label(*spot) for spot in spots[:MAX_LISTED]]
        if len(spots) > MAX_LISTED:
            lines.append(f"and {len(spots) - MAX_LISTED:,} more")
        return "".join(f"\n  {line}" for line in lines)

    def _hint(self, text: str) -> str:
        nodes = self._graph.nodes
        if columns := [Spot(each, name) for each in nodes if (name := self.column(each, text))]:
            return f" These columns have that name:{self.listed(columns)}"
        wanted = text.casefold()
        names = [name for name in self._tables if wanted and wanted in name]
        for table in (wanted, wanted.rpartition(".")[0]):
            names = names or get_close_matches(table, self._tables, cutoff=0.75)
        close = dict.fromkeys(Spot(each) for name in names for each in sorted(self._tables[name]))
        if close:
            return f" Did you mean one of these?{self.listed(list(close))}"
        return " Tables outside the warehouse are known after `etl lineage scan`."
