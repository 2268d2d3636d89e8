"""The flat table, the OpenLineage events and the mapping document."""

import csv
import io
import json
import types
import typing
from pathlib import Path

import openpyxl
import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import JobEvent

from etl_assets.errors import UsageError
from etl_assets.lineage.export.files import write_exports
from etl_assets.lineage.export.flat import flat_csv, flat_xlsx
from etl_assets.lineage.export.mapping import mapping_document
from etl_assets.lineage.export.openlineage import openlineage_json
from etl_assets.lineage.lookup import Names
from etl_assets.lineage.manual import add_manual_edges
from etl_assets.lineage.model import Role
from etl_assets_tests.lineage.graphs import NOW, graph_of, scanned, warehouse_graph
from etl_assets_tests.rig import CATALOG

AWKWARD = ("日报", "007", "/r.cpt", "B2", Role.VALUE, '=SUM(A1) || "<b>"')


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    graph = warehouse_graph(
        scanned("/r.cpt", AWKWARD), scanned("/main.kjb", calls=["/first.ktr", "/r.cpt"])
    )
    path = tmp_path_factory.mktemp("manual") / "lineage.csv"
    path.write_text(
        "source_table,source_column,target_table,target_column,job,schedule\n"
        "dwd_payment,pay_amount,bi.ads_takings,total,extract,0 6 1 * *\n"
    )
    add_manual_edges(graph, path)
    return graph


def test_the_flat_table(graph):
    content = flat_csv(graph, NOW)
    assert content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    [manual] = (list(row.values()) for row in rows if row["manual"])
    assert manual[:14] == [
        *("dwd", "warehouse", "billiards_dwd.dwd_payment", "pay_amount", "numeric(14, 2)"),
        *("ads", "", "bi.ads_takings", "total", ""),
        *("value", "", "manual", "extract"),
    ]
    months = [f"2026-{month:02}" for month in range(4, 13)] + ["2027-01"]
    assert manual[15:] == ["0 6 1 * * (manual)", ", ".join(f"{m}-01 06:00" for m in months), ""]
    [awkward] = (row for row in rows if row["source_table"] == "日报")
    assert (awkward["source_column"], awkward["rule"]) == ("007\t", f"'{AWKWARD[-1]}")


def test_text_stays_text_in_the_workbook():
    book = openpyxl.load_workbook(io.BytesIO(flat_xlsx(graph_of(scanned("/r.cpt", AWKWARD)), NOW)))
    cells = {head.value: cell for head, cell in zip(*book["lineage"].rows, strict=True)}
    for heading, text in {
        "source_table": "日报",
        "source_column": "007",
        "rule": AWKWARD[-1],
    }.items():
        assert (cells[heading].value, cells[heading].data_type) == (text, "s")


def test_an_export_never_replaces_the_manual_edges(graph):
    folder = Path(graph.jobs["manual:extract"].file).parent
    with pytest.raises(UsageError, match="holds your manual edges"):
        write_exports(graph, folder, ["html", "csv"], NOW)
    assert [path.name for path in folder.iterdir()] == ["lineage.csv"]


def test_openlineage_tells_values_from_filters(graph):
    events = {event["job"]["name"]: event for event in json.loads(openlineage_json(graph, NOW))}
    [output] = events["asset:dws_finance_expense_summary"]["outputs"]
    lineage = output["facets"]["columnLineage"]
    assert lineage["fields"]["expense_amount"]["inputFields"] == [
        {
            "namespace": "warehouse",
            "name": "billiards_ods.import_expenses",
            "field": "amount",
            "transformations": [
                {
                    "type": "DIRECT",
                    "subtype": "TRANSFORMATION",
                    "description": "SUM(expense.amount)",
                }
            ],
        }
    ]
    uses = {
        (each["field"], use["subtype"])
        for each in lineage["dataset"]
        for use in each["transformations"]
    }
    assert uses >= {("category", "JOIN"), ("category", "GROUP_BY"), ("biz_date", "FILTER")}
    assert events["manual:extract"]["job"]["facets"]["jobType"]["jobType"] == "MANUAL"


def test_openlineage_fits_the_classes_that_its_makers_generate_from_the_schemas(graph):
    classes = {
        "schema": facets.schema_dataset.SchemaDatasetFacet,
        "columnLineage": facets.column_lineage_dataset.ColumnLineageDatasetFacet,
        "jobType": facets.job_type_job.JobTypeJobFacet,
        "documentation": facets.documentation_job.DocumentationJobFacet,
    }
    hints = {}

    def build(kind, value):
        """A class refuses a missing or unknown key, and a bad time or URI."""
        if typing.get_origin(kind) in (types.UnionType, typing.Union):
            kind = typing.get_args(kind)[0]
        if typing.get_origin(kind) is list:
            assert isinstance(value, list)
            return [build(typing.get_args(kind)[0], item) for item in value]
        if typing.get_origin(kind) is dict:
            inner = typing.get_args(kind)[1]
            is_facet = inner.__name__.endswith("Facet")
            return {key: build(classes[key] if is_facet else inner, v) for key, v in value.items()}
        if kind is str:
            assert isinstance(value, str)
            return value
        value = {key.lstrip("_"): item for key, item in value.items()}
        if kind is JobEvent or kind in classes.values():
            assert value.pop("schemaURL") == kind._get_schema()
            assert value["producer"]
        if kind not in hints:
            hints[kind] = typing.get_type_hints(kind)
        return kind(**{key: build(hints[kind].get(key, str), item) for key, item in value.items()})

    events = json.loads(openlineage_json(graph, NOW))
    assert len(build(list[JobEvent], events)) == len(graph.jobs)


def test_the_mapping_document(graph):
    headings = {line for line in mapping_document(graph).splitlines() if line.startswith("## ")}
    assert headings >= {f"## {table.relation}" for table in CATALOG} | {"## bi.ads_takings"}

    def lines(name):
        return mapping_document(graph, {Names(graph).find(name).dataset}).splitlines()

    expenses = "billiards_ods.import_expenses"
    assert set(lines("dws_finance_expense_summary")) >= {
        "- Built by day of stat_date, compared by site_id, stat_date, category, and only the "
        "differences are written.",
        "- A changed day of import_expenses builds that day again.",
        "| dws/dws_finance_expense_summary | asset | asset:dws_finance_expense_summary "
        "| stage 2, after etl import expenses, etl seed cfg_wage_category, ods/settlement_records "
        "|  | first_day<br>last_day |",
        f"| category | text | no | What the money was spent on. | {expenses}.category | as is |",
        f"| expense_amount | numeric(18, 2) | yes | Their total, in yuan. | {expenses}.amount "
        "| SUM(expense.amount) |",
        "| join | expense.category = wage.category | all rows | "
        f"billiards_dws.cfg_wage_category.category<br>{expenses}.category |",
    }
    assert any(
        line.startswith("| sale_balances |") and line.endswith("| warning |")
        for line in lines("dws_order_summary")
    )
    report = lines("r.cpt")
    assert r'| B2 |  | unknown |  | 日报.007 | =SUM(A1) \|\| "\<b>" |' in report
    assert any("| step 2 of 2 in main |" in line for line in report)
    assert any("pay_amount (manual)" in line for line in lines("ads_takings"))
