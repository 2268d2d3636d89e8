"""Random edits, ranges, orders, interruptions and overlapping runs end equal to a rebuild."""

import copy
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import psycopg
import pytest

from etl_assets.days import DayRange
from etl_assets.errors import EtlError
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import connect
from etl_assets_tests.mischief import Mischief
from etl_assets_tests.rig import CATALOG, CLOCK, DAYS, TICKETS
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

SEEDS = range(int(os.environ.get("CONVERGENCE_SEEDS", "2")))
ENTITIES = [name for name in CATALOG.of(OdsTable) if name != TICKETS]
DERIVED = list(CATALOG.of(DerivedTable))
BLOCKING = {(n, c.name) for n in DERIVED for c in CATALOG[n].checks if c.severity == "blocking"}


def partial_run(rig, rng):
    """Some tables and some days in any order, on a connection that may be cut at any moment."""
    first, last = sorted(rng.choices(list(DAYS), k=2))
    steps = rng.sample(ENTITIES, 12) + rng.sample(DERIVED, len(DERIVED) // 2)
    rng.shuffle(steps)
    run = copy.copy(rig)
    with connect(rig.variables["pg_dsn"]) as run.connection:
        cut = ["select pg_terminate_backend($1)", run.connection.info.backend_pid]
        timer = threading.Timer(rng.uniform(0, 1), rig.value, cut)
        if rng.random() < 0.5:
            timer.start()
        with suppress(psycopg.OperationalError):
            for name in steps:
                if name in DERIVED:
                    run.build(name, days=rng.choice([None, DayRange(first, last)]))
                    continue
                with suppress(EtlError):
                    run.load(name, days=DayRange(first, last))
        timer.cancel()


def change_configuration(rig, rng):
    first, last = sorted(rng.choices(list(DAYS), k=2))
    hall = rng.choice(rig.sim.site_ids)
    table, rule = rng.choice(
        [
            ("cfg_skill_type", ",包厢课,BONUS"),
            ("cfg_area_category", "A区,SNOOKER"),
            ("cfg_card_type", "月卡,GIFT"),
        ]
    )
    shipped = (CATALOG[table].file.parents[2] / "seeds" / f"{table}.csv").read_text().splitlines()
    rig.seed(table, *shipped, f"{rule},{hall},{first},{last},")
    rig.seed(
        "cfg_assistant_level_price",
        "assistant_level,level_name,base_course_price,bonus_course_price,effective_from,effective_to",
        *(f"{level},x,100,190,2026-01-01,2026-02-28" for level in (10, 20, 30, 40)),
        *(f"{level},x,{rng.randint(90, 150)},190,2026-03-01," for level in (10, 20, 30, 40)),
    )


def import_something(rig, rng):
    common = {"site_id": rng.choice(rig.sim.site_ids), "biz_date": rng.choice(list(DAYS))}
    assistant = rng.choice(rig.sim.records("assistant_accounts_master"))["id"]
    member = rng.choice(rig.sim.records("member_profiles"))["id"]
    rig.import_rows(
        "assistant_adjustments", common | {"assistant_id": assistant, "type": "fine", "amount": 5}
    )
    rig.import_rows(
        "recharge_commissions",
        common
        | {"assistant_id": assistant, "commission": 9, "member_id": member, "recharge_amount": 90},
    )
    # These would show in the cash outflow, which the simulator's books know nothing of.
    common["biz_date"] = DAYS.first - timedelta(days=rng.randint(1, 40))
    rig.import_rows("expenses", common | {"category": "rent", "amount": 7})
    rig.import_rows("platform_settlements", common | {"platform": "p", "amount": 8, "fee": 1})


def findings(rig):
    found = verdicts.findings(rig.connection, CATALOG.of(DerivedTable).values())
    return [(r.table_name, r.check_name, r.site_id, r.day, r.status, r.sample_keys) for r in found]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_of_runs_converges(make_rig, seed):
    rng = random.Random(seed)
    simulator = Simulator(DAYS.first, CLOCK, seed=seed, halls=2, size=SMALL)
    rig = make_rig(simulator, api_page_size=rng.choice([20, 100]))
    rig.seed_example()
    simulator.behaviour.window = ("own", "other", "own", "ignored")[seed % 4]
    simulator.behaviour.newest_first = rng.random() < 0.5
    mischief = Mischief(simulator, rng, DAYS)

    for _ in range(6):
        simulator.fail(
            rng.choice(["http_500", "empty", "cut_off"]), times=rng.randint(1, 9), after=9
        )
        with ThreadPoolExecutor() as pool:
            runs = [pool.submit(partial_run, rig, random.Random(rng.random())) for _ in range(2)]
            for _ in range(15):
                mischief.edit_something()
            rng.choice([change_configuration, import_something])(rig, rng)
            for run in runs:
                run.result()
        simulator.clear_faults()
        # The shipped SQL is right, so any of these would be a false alarm.
        assert [f for f in findings(rig) if f[:2] in BLOCKING and f[4] == "failed"] == []
        if rng.random() < 0.5:
            rig.build()
            rig.assert_equals_a_rebuild()

    rig.run()
    for name in set(ENTITIES) - {"goods_stock_summary"}:
        served = {str(simulator.key_of(name, record)) for record in simulator.records(name)}
        assert rig.live_keys(name) == served, name
    assert_finance_equals_the_books(rig, DAYS)
    judged = findings(rig)
    rig.assert_equals_a_rebuild()
    assert findings(rig) == judged

    before = rig.row_versions()
    rig.load()
    rig.build(days=DAYS)
    assert rig.row_versions() == before
