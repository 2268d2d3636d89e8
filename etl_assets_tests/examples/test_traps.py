"""Each trap fails on a planted fault, passes on its cure, and says when it cannot fail."""

import pytest

from etl_assets.warehouse.connection import connect
from etl_assets_tests.examples.own_tables import IN_RANGE, daily_table, results_of, statuses, write

PAYMENTS = "billiards_dwd.dwd_payment"
ORDER, DAYS, REACH = "input order", "day by day", "reach of dwd_payment"


def listed(order):
    return daily_table(f"string_agg(payment_id::text, ',' {order})", kind="text")


def first_of_day(order):
    firsts = f"select distinct on (site_id, biz_date) * from {PAYMENTS} order by site_id, biz_date"
    return daily_table("min(payment_id)", f"({firsts}{order}) as firsts {IN_RANGE}")


def numbered(order):
    place = f"row_number() over (partition by biz_date order by pay_status{order}) as place"
    return daily_table("sum(place * payment_id)", f"(select *, {place} from {PAYMENTS}) as it")


def limited(order):
    few = f"select * from {PAYMENTS} where biz_date = day.biz_date"
    few += f" order by pay_status{order} limit 2"
    return daily_table(f"select sum(payment_id) from ({few}) as few", f"{PAYMENTS} as day")


def running(where, reach):
    total = "sum(sum(pay_amount)) over (partition by site_id order by biz_date)"
    return daily_table(total, f"{PAYMENTS} {where}", reach)


def window(first, last, reach):
    days = f"biz_date between day.biz_date + {first} and day.biz_date + {last}"
    value = f"select sum(pay_amount) from {PAYMENTS} where {days}"
    return daily_table(value, f"{PAYMENTS} as day {IN_RANGE}", reach)


def codes_of(day):
    count = f"select count(*) from billiards_dws.cfg_source_code_on(day.site_id, {day})"
    table = daily_table(count, f"{PAYMENTS} as day {IN_RANGE}")
    return table.replace("[reach]", '[reach]\ncfg_source_code = "day"')


def in_python(sort):
    return f'''"""
purpose = "The first payment of each day."
key = ["biz_date"]
day = "biz_date"
reach = {{ dwd_payment = "day" }}
queries = {{ payments = "select biz_date, payment_id from {PAYMENTS} {IN_RANGE}" }}

[columns]
biz_date = {{ type = "date", about = "The day." }}
payment_id = {{ type = "bigint", about = "The payment." }}
"""


def build(days, payments):
    return payments{sort}.drop_duplicates("biz_date")
'''


SO_FAR = "where biz_date <= :last_day"
# The trap, the table with a fault, and the same table without it.
PLANTED = {
    "string_agg.sql": (ORDER, listed(""), listed("order by payment_id")),
    "distinct.sql": (ORDER, first_of_day(""), first_of_day(", payment_id")),
    "row_number.sql": (ORDER, numbered(""), numbered(", payment_id")),
    "limit.sql": (ORDER, limited(""), limited(", payment_id")),
    "python.py": (ORDER, in_python(""), in_python('.sort_values("payment_id")')),
    "cut_off.sql": (DAYS, running(IN_RANGE, "later"), running(SO_FAR, "later")),
    "running.sql": (REACH, running(SO_FAR, "month"), running(SO_FAR, "later")),
    "one_short.sql": (REACH, window(-2, 0, "2 days"), window(-2, 0, "3 days")),
    "looks_ahead.sql": (REACH, window(0, 1, "later"), window(0, 1, "all")),
    "rules.sql": (
        "reach of cfg_source_code",
        codes_of("day.biz_date - 1"),
        codes_of("day.biz_date"),
    ),
}


@pytest.fixture(scope="module")
def hall(open_rig):
    with open_rig() as rig:
        rig.load("settlement_records", "payment_transactions", "member_profiles")
        rig.build("dwd_payment", "dim_member")
        yield rig


@pytest.fixture(scope="module")
def results(hall, tmp_path_factory):
    files = {f"dws_bad_{name}": bad for name, (_, bad, _) in PLANTED.items()}
    files |= {f"dws_good_{name}": good for name, (_, _, good) in PLANTED.items()}
    files["dws_fanned.sql"] = daily_table("sum(pay_amount)") + ", payment_method"
    named = f"(select nickname from billiards_dwd.dim_member limit 3) as few, {PAYMENTS}"
    files["dws_named.sql"] = daily_table("string_agg(nickname, ',')", named, kind="text")
    folder = tmp_path_factory.mktemp("tables")
    write(folder, files)
    names = [name.partition(".")[0] for name in files] + ["dwd_payment", "dwd_refund"]
    before = hall.row_versions()
    found = results_of(hall.variables["pg_dsn"], folder, *names)
    assert hall.row_versions() == before
    return found


@pytest.mark.parametrize("file", PLANTED)
def test_a_trap_fails_on_its_fault_and_passes_without_it(results, file):
    name, trap = file.partition(".")[0], PLANTED[file][0]
    assert [outcome.name for outcome in results[f"dws_bad_{name}"].having("failed")] == [trap]
    assert set(statuses(results[f"dws_good_{name}"]).values()) == {"passed"}


def test_a_failure_shows_the_day_that_would_be_left_wrong(results):
    (failure,) = results["dws_bad_one_short"].having("failed")
    assert failure.place == "a sample of the warehouse"
    assert "Without its rows of 2026-02-26" in failure.details[0]
    assert "stat_date = 2026-02-28" in failure.details[1]


def test_a_failure_quotes_no_name_from_the_warehouse(results):
    (failure,) = results["dws_named"].having("failed")
    assert failure.details[0].endswith("figure is **** at first, but **** when reversed")


def test_a_key_that_repeats_in_the_sample_fails(results):
    (failure,) = results["dws_fanned"].having("failed")
    assert "rows have the key" in failure.details[0]


def test_a_table_with_no_rows_is_untried_and_not_passed(results):
    assert set(statuses(results["dwd_refund"]).values()) == {"untried"}
    assert set(statuses(results["dwd_payment"]).values()) == {"passed"}


def test_examples_alone_spring_the_traps_while_the_warehouse_is_locked(hall, tmp_path):
    def example(*days):
        rows = (f"{{ site_id = 1, biz_date = 2026-03-0{day}, pay_amount = 1 }}" for day in days)
        return f"""
            [[example]]
            about = "it has the hall"
            partial = true
            given.dwd_payment = [{", ".join(rows)}]
            expect = [{{ site_id = 1 }}]
        """

    table = running(IN_RANGE, "day")
    write(tmp_path, {"dws_two.sql": table, "dws_two.test.toml": example(1, 2)})
    write(tmp_path, {"dws_one.sql": table, "dws_one.test.toml": example(1)})
    dsn = hall.variables["pg_dsn"]
    with connect(dsn) as other, other.transaction():
        other.execute(f"lock table {PAYMENTS} in access exclusive mode")
        found = results_of(dsn, tmp_path, "dws_one", "dws_two")
    assert found["dws_two"].no_sample == "an input is locked in the warehouse"
    assert statuses(found["dws_two"]) == {ORDER: "passed", DAYS: "failed", REACH: "failed"}
    assert statuses(found["dws_one"]) == {ORDER: "untried", DAYS: "untried", REACH: "untried"}
