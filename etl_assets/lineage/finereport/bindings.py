"""Where the value of a cell, a widget, a chart or a formula comes from."""

import re
from collections.abc import Iterator
from itertools import islice

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from etl_assets.lineage.finereport.datasets import Datasets, cdata, class_of, connection_of
from etl_assets.lineage.finereport.formulas import (
    PLACEHOLDER,
    Expression,
    Term,
    parse_formula,
    possible_texts,
)
from etl_assets.lineage.model import Role
from etl_assets.lineage.rows import Origin, Rows, doubt, merged
from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import Element
from etl_assets.lineage.scan_secrets import masked
from etl_assets.lineage.sql.holes import has_hole, spelled
from etl_assets.lineage.sql.names import dataset_named

CELL = re.compile(r"\$?[A-Z]{1,3}\$?[1-9]\d{0,6}", re.I)
MAX_DEPTH = 30
# What the designer saves for an empty choice, in its own language.
NO_COLUMN = ("无", "無", "None", "なし", "없음")
Position = tuple[int, int]


def is_formula(node: Element) -> bool:
    return "Formula" in (node.get("t"), class_of(node))


def sheet_of(node: Element) -> str:
    """A template's sheet, or a dashboard's report block."""
    for ancestor in node.iterancestors():
        if ancestor.tag == "Report":
            return ancestor.get("name", "").lower()
        if class_of(ancestor) == "ElementCaseEditor":
            return widget_name(ancestor)
    return ""


def widget_name(node: Element) -> str:
    return next((each.get("name", "").lower() for each in node.findall("WidgetName")), "")


def position_of(node: Element, row: str = "r", column: str = "c") -> Position:
    return int(node.get(row, "0")), int(node.get(column, "0"))


def cell_name(sheet: str, position: Position) -> str:
    return f"{sheet}!{xl_rowcol_to_cell(*position)}".lower()


class Bindings:
    def __init__(self, root: Element, datasets: Datasets) -> None:
        self._datasets = datasets
        self.cells: dict[str, dict[Position, Element]] = {}
        for holder in root.iter("CellElementList"):
            cells = self.cells.setdefault(sheet_of(holder), {})
            cells |= {position_of(cell): cell for cell in holder.findall("C")}
        self.widgets = {
            widget_name(node): node
            for node in root.iter("Widget", "InnerWidget")
            if widget_name(node) and not _holds_others(node)
        }
        self._known: dict[Element, Origin] = {}
        self._depth = 0

    def cell(self, sheet: str, position: Position) -> Origin:
        node = self.cells.get(sheet, {}).get(position)
        return Origin() if node is None else self._held_by(node)

    def shown_by(self, node: Element) -> Origin:
        """For a cell or a widget: its value, and the labels that its dictionaries display."""
        return merged([self._held_by(node), *map(self.dictionary, node.iter("Dictionary"))])

    def _held_by(self, node: Element) -> Origin:
        if self._depth > MAX_DEPTH:
            return doubt(f"formulas refer to each other more than {MAX_DEPTH} deep")
        if node not in self._known:
            self._depth += 1
            self._known[node] = Origin()  # A running total refers to its own cell.
            values = (*node.findall("O"), *node.findall("widgetValue/*"))
            offered = (d for d in node.iter("Dictionary") if not [*d.iterancestors("Present")])
            keys = (self.dictionary(each, ("ki",)) for each in offered)
            self._known[node] = merged([*map(self.value, values), *keys])
            self._depth -= 1
        return self._known[node]

    def value(self, node: Element) -> Origin:
        """For an `O`, which holds any value, and for the references that can stand in for one."""
        if is_formula(node):
            return self.formula(cdata(node, "Attributes"), sheet_of(node))
        if node.get("t") == "DSColumn":
            return self._column(node)
        if node.tag == "ColumnRow":
            return self.cell(sheet_of(node), position_of(node, "row", "column"))
        if node.tag == "SimpleDSColumn":
            return self._datasets.named(node.get("dsName", "")).find(node.get("columnName", ""))
        if node.tag == "databinding" and (
            found := re.match(r"\{Name:(.*),Key:(.*)\}", cdata(node, "."))
        ):
            return self._datasets.named(found[1]).find(found[2])
        # The misspelling is FineReport's.
        if node.tag == "WidetName":
            return self._widget(node.get("name", ""))
        if node.tag in ("O", "ColumnConfig", "Compare", "RichText", "RichChar", "ColumnRowGroup"):
            embedded = PLACEHOLDER.findall(cdata(node, "text"))
            formulas = (self.formula(each, sheet_of(node)) for each, end in embedded if end)
            return merged([*map(self.value, node), *formulas])
        return Origin()

    def chart(self, definition: Element) -> Iterator[tuple[str, Origin]]:
        """Each column that a chart draws, or each formula where it draws cells."""
        for source in definition.iter("TableData"):
            rows, holder = self._datasets.defined(source), next(source.iterancestors())
            names = [holder.get("seriesName"), holder.get("valueName")]
            for child in holder:
                if child.tag not in ("Top", "TableData"):
                    names += (found for each in child.iter() for found in _column_attributes(each))
            if not (drawn := [name for name in names if name and name not in NO_COLUMN]):
                yield "data", doubt(f"the columns of a {holder.tag} are not traced")
            yield from ((name.lower(), rows.find(name)) for name in drawn)
        for value in filter(is_formula, definition.iter("O")):
            yield next(value.iterancestors()).tag.lower(), self.value(value)

    def formula(self, formula: str, sheet: str) -> Origin:
        return self._expression(parse_formula(formula), sheet).by(masked(formula))

    def _column(self, node: Element) -> Origin:
        attributes = next(iter(node.findall("Attributes")), node)
        rows = self._datasets.named(attributes.get("dsName", ""))
        origin = _by_name_or_number(rows, attributes.get("columnName", ""))
        conditions = [
            *(rows.find(cdata(each, ".")) for each in node.findall("Condition//CNAME")),
            *map(self.value, node.findall("Condition//Compare")),
        ]
        result = self._expression(parse_formula(cdata(node, "Result")), sheet_of(node))
        return merged([origin, result, merged(conditions).used_to(Role.FILTER)])

    def dictionary(self, node: Element, parts: tuple[str, ...] = ("ki", "vi")) -> Origin:
        """`ki` is the column of keys, and `vi` the column of labels."""
        if (table := node.find("DBDictAttr")) is not None and table.get("tableName"):
            name = dataset_named(table.get("tableName", ""), table.get("schemaName", ""))
            rows = self._datasets.table(connection_of(node), name)
        elif (source := node.find("TableDataDictAttr/TableData")) is not None:
            rows = self._datasets.defined(source)
        else:
            return Origin()
        columns = (
            each.get(f"{key}Name") or str(int(each.get(key, "-1")) + 1)
            for each in node.findall("FormulaDictAttr")
            for key in parts
        )
        return merged(_by_name_or_number(rows, name) for name in columns if name != "0")

    def _widget(self, name: str) -> Origin:
        node = self.widgets.get(name.lower())
        return Origin() if node is None else self._held_by(node)

    def _expression(self, terms: Expression, sheet: str, within: Rows | None = None) -> Origin:
        """Inside a dataset's function, `within` is that dataset, whose columns go by bare names."""
        parts = []
        for at, term in enumerate(terms):
            before, after = (
                "".join(each.text for each in terms[start : start + 1])
                for start in (at - 1, at + 1)
            )
            if term.kind == "call":
                parts.append(self._call(term, sheet, within))
            elif term.kind != "name" or after in ("!", "~") or term.text[0].isdigit():
                continue
            elif term.text.startswith("$") and (
                term.text[1:].lower() in self.widgets or not CELL.fullmatch(term.text)
            ):
                parts.append(self._widget(term.text[1:]))
            elif CELL.fullmatch(term.text) and not (within and within.listed(term.text.lower())):
                parts.append(self._cells(terms[: at + 1], sheet, before))
            elif within and term.text.lower() not in ("true", "false", "null", "and", "or"):
                parts.append(_by_name_or_number(within, term.text.lstrip("#")))
        return merged(parts)

    def _cells(self, terms: Expression, sheet: str, operator: str) -> Origin:
        """The cell that ends `terms`, or the range that it closes."""
        corners = [terms[-1].text]
        if operator == ":" and len(terms) > 2 and CELL.fullmatch(terms[-3].text):
            corners.append(terms[-3].text)
            terms = terms[:-2]
        if len(terms) > 2 and terms[-2].text in ("!", "~"):
            sheet = terms[-3].text.lower()
        rows, columns = zip(*(xl_cell_to_rowcol(each.upper()) for each in corners), strict=True)
        if len(corners) == 1:
            return self.cell(sheet, (rows[0], columns[0]))
        return merged(
            self.cell(sheet, (row, column))
            for row, column in self.cells.get(sheet, ())
            if min(rows) <= row <= max(rows) and min(columns) <= column <= max(columns)
        )

    def _call(self, call: Term, sheet: str, within: Rows | None) -> Origin:
        owner, _, function = call.text.lower().rpartition(".")
        literals = [possible_texts(each)[0] for each in islice(call.arguments, 4)] + [""] * 4
        rest = call.arguments
        if function == "sql" and len(rest) > 1:
            rows = self._datasets.queried(
                Connection(spelled(literals[0])), [possible_texts(rest[1])]
            )
            value, rest = _by_name_or_number(rows, literals[2] or "1"), rest[1:]
        elif function == "value" and owner:
            value = _by_name_or_number(self._datasets.named(owner), literals[1])
        elif function == "value" and len(rest) > 1:
            value = _by_name_or_number(self._datasets.named(spelled(literals[0])), literals[1])
        elif function == "map" and len(rest) > 3:
            value = _by_name_or_number(self._datasets.named(spelled(literals[1])), literals[3])
        elif owner and (owner in self._datasets or function in ("select", "group")):
            within = self._datasets.named(owner)
            value, rest = self._expression(rest[0], sheet, within), rest[1:]
        else:
            return merged(self._expression(each, sheet, within) for each in rest)
        conditions = merged(self._expression(each, sheet, within) for each in rest)
        return merged([value, conditions.used_to(Role.FILTER)])


def _holds_others(widget: Element) -> bool:
    return next(widget.iterdescendants("InnerWidget", "CellElementList", "Chart"), None) is not None


def _by_name_or_number(rows: Rows, column: str) -> Origin:
    if not column or has_hole(column):
        return doubt("a formula chooses the column at run time")
    is_number = column.isdecimal() and not rows.listed(column)
    return rows.at(int(column) - 1) if is_number else rows.find(column)


def _column_attributes(node: Element) -> list[str | None]:
    if node.tag == "CategoryName":
        return [node.get("value")]
    if node.tag == "oneMoreCate":
        return [node.get("cateName")]
    if node.tag == "ChartSummaryColumn":
        return [node.get("name")]
    if node.tag.startswith("MeterTable"):
        return [node.get("name"), node.get("value")]
    return []
