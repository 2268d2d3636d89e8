import pytest

from etl_assets.errors import UsageError
from etl_assets.tables.catalog import SHIPPED_TABLES
from etl_assets.tables.derived_file import Surroundings, read_sql_table
from etl_assets.tables.spec import Reach
from etl_assets.tables.table_file import TableFile
from etl_assets_tests.rig import CATALOG

TABLE = """/*
purpose = "Bills."
key = ["bill_id"]
day = "stat_date"
[checks]
filled = {{ not_null = "amount" }}
{}
*/
select
    order_settle_id::bigint as bill_id,  -- The bill.
    biz_date::date as stat_date,  -- The day.
    pay_amount::numeric as amount  -- Paid.
from billiards_dwd.dwd_settlement_head
"""
AROUND = Surroundings({table.relation: table.name for table in CATALOG}, CATALOG.tables)


def read(checks, layer="dws"):
    file = TableFile(SHIPPED_TABLES / f"{layer}_bills.sql", TABLE.format(checks))
    return read_sql_table(file, layer, AROUND)


def query(sql):
    return f'[checks.c]\nabout = "bad"\nquery = """\n{sql}"""'


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ('c = { uniqe = "amount" }', ":7: check c: .*Did you mean unique"),
        ('c = { unique = ["amonut"] }', ":7: check c: amonut is not a column.*Did you mean amount"),
        ("c = { warning = true }", ":7: check c: give exactly one of"),
        ('c = { unique = "amount", not_null = "amount" }', ":7: check c: give exactly one of"),
        ("c = { min = 0 }", ":7: check c: column goes with"),
        ('c = { column = "amount", min = 2, max = 1.5 }', ":7: check c: min is above max"),
        ('c = { column = "amount", accepted = [[1]] }', ":7: check c: accepted takes numbers"),
        ('c = { column = ["amount", "bill_id"], max = 1 }', ":7: check c: name one column"),
        ('c = { column = "amount", references = "dim_membre" }', ":7: .*Did you mean dim_member"),
        ('c = { where = "amount < 0" }', ":7: check c: say what is wrong"),
        ('c = "amount < 0"', ":7: check c: Expected `object`"),
        ('[checks.c]\nunique = "amount"\nwarning = true\nblocking = true', ":10: .*a warning"),
        ('[checks.c]\nunique = "amount"\nwarning = "yes"', ":9: check c: Expected `bool`"),
        (query("select bill_id from billiards_dws.dws_order_summary"), ":9: .*return stat_date"),
        (query("select * from billiards_dws.dws_order_summary"), ":9: .*name the columns"),
        (query("select stat_date\nfrom billiards_dws.dws_nope"), ":11: .*is not a table"),
        (query("delete from billiards_dws.dws_order_summary"), ":10: expected exactly one SELECT"),
        (
            query(
                "select null as stat_date,\nmobile as bill_id from billiards_ods.member_profiles"
            ),
            ":11: mobile of member_profiles may hold personal data",
        ),
        ('c = { adds_up_to = "select 1 as stat_date, 2 as total" }', ":7: .*total is not a column"),
        ('c = { adds_up_to = "select 1 as stat_date" }', ":7: .*return an amount"),
    ],
)
def test_a_mistake_names_the_file_and_the_line(checks, message):
    with pytest.raises(UsageError, match=f"dws_bills.sql{message}"):
        read(checks)


def test_a_dwd_check_cannot_read_dws():
    with pytest.raises(UsageError, match=r":7: .*Declare it on the DWS table"):
        read('c = { column = "bill_id", references = "dws_order_summary.order_settle_id" }', "dwd")


def test_what_a_check_reads_is_an_input_even_within_a_where():
    where = "bill_id in (select relate_id from billiards_dwd.dwd_refund, public.own_list)"
    table = read(f'c = {{ about = "x", where = "{where}" }}\n[reach]\ndwd_refund = "month"')
    assert table.inputs["dwd_refund"] == Reach("month")


def test_a_where_may_read_downstream_unless_it_blocks():
    check = 'about = "x", where = "bill_id in (select 1 from billiards_dws.dws_order_summary)"'
    assert list(read(f"c = {{ {check} }}", "dwd").inputs) == ["dwd_settlement_head"]
    assert "dws_order_summary" in read(f"c = {{ {check}, blocking = true }}").inputs


def test_a_check_named_as_a_built_in_one_keeps_its_results_apart():
    table = read('matches_inputs = { about = "x", where = "amount < 0" }')
    assert [check.name for check in table.checks] == ["filled", "own_matches_inputs"]
