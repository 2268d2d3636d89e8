import pytest

from etl_assets.errors import UsageError
from etl_assets.tables.catalog import load_catalog
from etl_assets.tables.spec import DerivedTable, OdsTable, Reach
from etl_assets_tests.rig import CATALOG

GOOD = """/*
purpose = "Bills per day."
key = ["stat_date"]
day = "stat_date"
[reach]
dwd_settlement_head = "7 days"
*/
with bill as (select * from billiards_dwd.dwd_settlement_head)

select
    biz_date::date as stat_date,  -- The day.
    count(*)::integer as bills  -- How many.
from bill
inner join billiards_dwd.dim_member using (member_id)
where biz_date between :first_day and :last_day
group by biz_date
"""
LEAK = """/*
purpose = "Phones."
key = ["member_id"]
*/
select
    id::bigint as member_id,  -- The member.
    {value}::text as phone  -- The phone.
from {source}
"""


def load(folder, name, text, encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return load_catalog(folder)


def test_all_23_entities_are_shipped():
    shapes = [table.shape for table in CATALOG.of(OdsTable).values()]
    counts = {shape: shapes.count(shape) for shape in shapes}
    assert counts == {"windowed": 13, "snapshot": 8, "per_day": 1, "per_bill": 1}


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_one_file_is_a_table_with_its_dependencies(tmp_path, newline, encoding):
    catalog = load(tmp_path, "dws/dws_bills.sql", GOOD.replace("\n", newline), encoding)
    table = catalog["dws_bills"]
    assert table.inputs == {
        "dim_member": Reach("all"),
        "dwd_settlement_head": Reach("days", 6),
        "loaded_days": Reach("days"),
    }
    assert [(c.name, c.type, c.about) for c in table.columns] == [
        ("stat_date", "date", "The day."),
        ("bills", "integer", "How many."),
    ]
    order = list(catalog.tables)
    assert order.index("dws_bills") > order.index("dim_member")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("day =", "dya =", ":4: .*unknown field `dya`"),
        ('day = "stat_date"', "day = stat_date", ":4: "),
        ('day = "stat_date"', 'day = "bills"', ":4: day must name a column of type date"),
        ('["stat_date"]', '["stat_dat"]', ":3: .*Did you mean stat_date"),
        ('"7 days"', '"week"', ":6: a reach is"),
        ("dwd_settlement_head =", "dwd_refund =", ":6: reach names dwd_refund"),
        ("dim_member", "dim_membre", ":14: .*Did you mean billiards_dwd.dim_member"),
        ("billiards_dwd.dim_member", "dim_member", ":14: dim_member is not a table"),
        ("billiards_dwd.dim_member", "billiards_dws.dws_bills", ":14: these tables form a cycle"),
        ("count(*)::integer", "count(*)", ":12: write each column as"),
        ("  -- How many.", "", ":12: write each column as"),
        ("as bills", "as stat_date", ":12: there are two columns"),
        ("group by", "grup by", ":16: the SQL cannot be read"),
        (":last_day", ":end", ":15: the only parameters"),
        ("group by biz_date", "group by biz_date; drop table x", ":7: expected exactly one"),
        ("/*", "", ":1: begin with a header"),
    ],
)
def test_a_mistake_names_the_file_and_the_line(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=f"dws_bills.sql{message}"):
        load(tmp_path, "dws/dws_bills.sql", GOOD.replace(old, new))


@pytest.mark.parametrize(
    "name",
    ["dws/bills.sql", "dwd/dws_bills.sql", "dws/dws_Bills.sql", "ods/dwd_x.toml", "ods/x.sql"],
)
def test_a_name_must_fit_its_layer(tmp_path, name):
    with pytest.raises(UsageError, match=f"{name}:1: "):
        load(tmp_path, name, GOOD)


def test_a_cycle_through_our_tables_blames_the_users_file(tmp_path):
    text = CATALOG["dws_order_summary"].text + "cross join billiards_dws.dws_finance_daily_summary"
    with pytest.raises(UsageError, match=rf"{tmp_path}/dws/dws_order_summary.sql:\d+: .*cycle"):
        load(tmp_path, "dws/dws_order_summary.sql", text)


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ("mobile", "billiards_ods.member_profiles_current"),
        ("upper(m.MOBILE)", "billiards_ods.member_profiles_current as m"),
        ("(payload ->> 'mobile')", "billiards_ods.member_profiles"),
        ("to_json(m)", "billiards_ods.member_profiles as m"),
        ("mobile", "(select * from billiards_ods.member_profiles) as m"),
    ],
)
def test_personal_data_cannot_leave_ods_unmasked(tmp_path, value, source):
    with pytest.raises(UsageError, match="personal data"):
        load(tmp_path, "dwd/dwd_phone.sql", LEAK.format(value=value, source=source))


def test_only_readers_of_dimensions_ever_build_their_whole_history_again():
    for table in CATALOG.of(DerivedTable).values():
        everything = [name for name, reach in table.inputs.items() if reach.kind == "all"]
        if table.day and everything:
            assert any(name.startswith("dim_") for name in everything), table.name
