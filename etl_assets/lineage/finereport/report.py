"""A report as a dataset, whose columns are its cells, widgets and charts; and its write-back."""

import re

from etl_assets.lineage.finereport.bindings import (
    Bindings,
    cell_name,
    is_formula,
    position_of,
    sheet_of,
    widget_name,
)
from etl_assets.lineage.finereport.datasets import Datasets, cdata, class_of
from etl_assets.lineage.model import Column, Dataset, Kind, Role
from etl_assets.lineage.rows import Field, Origin, Rows, Source, merged
from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import Element, read_xml
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.sql.names import dataset_named


def read_report(findings: Findings) -> None:
    root = read_xml(findings.path, "WorkBook", "Form")
    report = Dataset(findings.path.name, database=str(findings.path.parent), kind=Kind.REPORT)
    findings.parameters += (
        each.get("name", "") for each in root.findall(".//Parameter/Attributes")
    )
    datasets = Datasets(root, findings)
    datasets.read_all()
    bindings = Bindings(root, datasets)
    fields = [
        Field(cell_name(sheet, position), bindings.shown_by(cell))
        for sheet, cells in bindings.cells.items()
        for position, cell in cells.items()
    ]
    fields += (Field(name, bindings.shown_by(node)) for name, node in bindings.widgets.items())
    for definition in root.iter("ChartDefinition"):
        chart = _holder_name(definition)
        fields += (Field(f"{chart}:{name}", origin) for name, origin in bindings.chart(definition))
    # Titles, conditions, links and the defaults of parameters can query the database too.
    for node in root.iter("O", "Formula", "Dictionary"):
        if node.tag == "Dictionary":
            bindings.dictionary(node)
        elif is_formula(node) or node.tag == "Formula":
            bindings.formula(cdata(node, "Attributes") or cdata(node, "."), sheet_of(node))
    bound = tuple(field for field in fields if not field.origin.is_constant)
    findings.write(report, Rows(bound).consulting(datasets.consulted))
    for submit in root.iter("DMLConfig"):
        _write_back(submit, report, bindings, findings)
    for submit in root.iter("SubmitVisitor", "SubmitTask"):
        if submit.find(".//DMLConfig") is None:
            findings.note(f"what a submit of the class {class_of(submit)} writes is not traced")


def _holder_name(node: Element) -> str:
    for ancestor in node.iterancestors():
        if ancestor.tag == "C":
            return cell_name(sheet_of(ancestor), position_of(ancestor))
        if name := widget_name(ancestor) or ancestor.findtext("FloatName", "").strip().lower():
            return name
    return "chart"


def _write_back(submit: Element, report: Dataset, bindings: Bindings, findings: Findings) -> None:
    findings.place = "write-back"
    # One button can have several submits, each after the element that names its connection.
    before = submit.itersiblings("Attributes", preceding=True)
    connection = Connection(next((each.get("dsName", "") for each in before), ""))
    node = submit.find("Table")
    if node is None or not node.get("name"):
        findings.note("it names no table")
        return
    named = dataset_named(node.get("name", ""), node.get("schema", ""))
    fields, keys = [], []
    for column in submit.findall("ColumnConfig"):
        places = [
            *(
                cell_name(sheet_of(each), position_of(each, "row", "column"))
                for each in column.iter("ColumnRow")
            ),
            *(each.get("name", "").lower() for each in column.iter("WidetName")),
        ]
        parameters = re.findall(r"\$(\w+)", cdata(column, "O/Attributes").lower())
        places += (name for name in parameters if name in bindings.widgets)
        typed_in = Origin(frozenset(Source(report, Column(place)) for place in places))
        origin = merged([bindings.value(column), typed_in])
        is_key = column.get("isKey") == "true"
        if class_of(submit) == "DeleteConfig" or (is_key and class_of(submit) == "UpdateConfig"):
            keys.append(origin.used_to(Role.JOIN))
        else:
            fields.append(Field(column.get("name", "").lower(), origin))
    if table := findings.locate(named, connection):
        findings.write(table, Rows(tuple(fields), reads=frozenset([report])).shaped_by(*keys))
