import io
import zipfile
from datetime import date

import pytest

from etl_assets.archive import folders
from etl_assets.archive.loose import TableNames
from etl_assets.days import now
from etl_assets.errors import UsageError
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets_tests.archive.calls import archive, ingest, save
from etl_assets_tests.rig import CATALOG, TICKETS, one_day

PAYMENTS = "payment_transactions"
DAY = date(2026, 3, 1)


def payment(key, amount=1, **fields):
    return {"id": key, "site_id": 7, "pay_amount": amount, "pay_time": f"{DAY} 20:00:00", **fields}


def amounts(rig):
    rows = rig.rows(f"select id, pay_amount from billiards_ods.{PAYMENTS}_current")
    return {row["id"]: row["pay_amount"] for row in rows}


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return content.getvalue()


def test_the_longest_name_in_a_file_name_wins_in_any_case():
    names = TableNames(CATALOG.of(OdsTable).values())
    assert names.table_of("三月 SETTLEMENT_Records (2).json").name == BILLS
    assert names.table_of("getordersettleticketnew__12.json").name == TICKETS
    assert names.table_of("member_profiles-GetTenantMemberCardList.json").name.endswith("_cards")


def test_bad_files_are_named_and_the_others_load(rig, tmp_path):
    save(tmp_path / "deep/GetPayLogListPage__p0001.json", [payment(1), payment(2, "x"), None])
    save(tmp_path / "manifest.json", {"written_by": "the earlier system"})
    for litter in (".DS_Store", "._refund_transactions.json", "__MACOSX/x.json", "notes.txt"):
        save(tmp_path / litter, "litter")
    bad = {
        "holiday.json": ([], "matches no table"),
        "refund_transactions.json": ({"code": 1400, "data": []}, "error reply"),
        "GetGoodsStockReport__p0001.json": ([{"siteGoodsId": 1}], "which day"),
        "payment_transactions.json": ([payment(3), payment(4, site_id=None)], "--store-id"),
    }
    for name, (content, _) in bad.items():
        save(tmp_path / name, content)
    outcome = ingest(rig, tmp_path)
    assert set(outcome.failures) == {str(tmp_path / name) for name in bad}
    assert all(why in outcome.failures[str(tmp_path / name)] for name, (_, why) in bad.items())
    assert (amounts(rig), outcome.tallies[PAYMENTS].set_aside) == ({1: 1}, 2)
    assert {(result.day, result.status) for result in outcome.findings} == {(DAY, "failed")}

    outcome = ingest(rig, tmp_path, halls=rig.settings.store_id, include=["getpayloglistpage"])
    assert list(outcome.failures) == [str(tmp_path / "holiday.json")]
    halls = f"select array_agg(site_id order by id) from billiards_ods.{PAYMENTS}_current"
    assert rig.value(halls) == [7, 7, rig.site_id]


def test_a_file_with_no_time_only_adds_and_blocks_nothing(rig, tmp_path):
    kept, changed, deleted, *_ = rig.sim.records(PAYMENTS, day=DAY)
    archive(rig, tmp_path / "archive", PAYMENTS, days=one_day(DAY))
    page = save(tmp_path / f"{PAYMENTS}.json", [kept, changed | {"pay_amount": 0.5}, deleted])
    assert ingest(rig, page).tallies[PAYMENTS].added == 3
    assert rig.value("select count(*) from etl_admin.verdict") == 0
    assert ingest(rig, tmp_path / "archive").tallies[PAYMENTS].changed == 1
    rig.sim.delete(PAYMENTS, deleted["id"])
    rig.load(PAYMENTS, days=one_day(DAY))
    truth = amounts(rig)

    outcome = ingest(rig, page)
    assert (outcome.held_back_untimed, outcome.tallies[PAYMENTS].unchanged) == (2, 1)
    assert ingest(rig, page, observed_at="2026-03-05 09:00").tallies[PAYMENTS].held_back == 2
    assert amounts(rig) == truth
    assert rig.value("select count(*) from etl_admin.verdict where status = 'passed'") == 1

    ingest(rig, page, observed_at=now().isoformat())
    assert amounts(rig) == truth | {changed["id"]: 0.5, deleted["id"]: deleted["pay_amount"]}
    assert rig.value("select count(*) from etl_admin.verdict") == 0
    rig.load(PAYMENTS, days=one_day(DAY))
    assert amounts(rig) == truth
    for text in ("2999-01-01", "yesterday"):
        with pytest.raises(UsageError, match="--observed-at"):
            ingest(rig, page, observed_at=text)


def test_zips_and_limits(rig, tmp_path, monkeypatch):
    page = save(tmp_path / "page", [payment(1)]).read_bytes()
    nested = [zipped(**{f"a\\{PAYMENTS}.json": page})]
    for _ in range(3):
        nested.append(zipped(**{"inner.zip": nested[-1]}))
    monkeypatch.setattr(folders, "LARGEST_FILE", 10_000)
    monkeypatch.setattr(folders, "LARGEST_UNPACKED", 100_000)
    refused = {
        "zips inside one another": nested[3],
        "folders inside one another": zipped(**{"a/" * 40 + f"{PAYMENTS}.json": page}),
        "for one file": zipped(**{f"{PAYMENTS}.json": b" " * 20_000}),
        "unpacks to more": zipped(**{f"{PAYMENTS}{n}.json": b" " * 9_000 for n in range(12)}),
        "cannot be read as a zip": nested[0][:-30],
        "holds no JSON pages": zipped(**{"readme.txt": b""}),
    }
    for problem, content in refused.items():
        (tmp_path / "in.zip").write_bytes(content)
        [message] = ingest(rig, tmp_path / "in.zip").failures.values()
        assert problem in message and amounts(rig) == {}
    (tmp_path / "in.zip").write_bytes(nested[2])
    assert (ingest(rig, tmp_path / "in.zip").failures, amounts(rig)) == ({}, {1: 1})


def test_a_file_that_changed_nothing_still_outranks_an_older_one(rig, tmp_path):
    for amount, seen in ((1, "2026-04-01"), (1, "2026-04-20"), (2, "2026-04-10")):
        ingest(rig, save(tmp_path / f"{PAYMENTS}.json", [payment(1, amount)]), observed_at=seen)
    assert amounts(rig) == {1: 1}


def test_a_record_whose_time_turns_unreadable_fails_the_day_it_was_on(rig, tmp_path):
    ingest(rig, save(tmp_path / f"{PAYMENTS}.json", [payment(1)]))
    path = save(tmp_path / f"{PAYMENTS}.json", [payment(1, pay_time="soon")])
    ingest(rig, path, observed_at="2026-04-01")
    assert [(result.day, result.status) for result in rig.problems()] == [(DAY, "failed")]


def test_junk_goes_when_its_file_is_corrected(rig, tmp_path):
    ingest(rig, save(tmp_path / f"{PAYMENTS}.json", [payment(1), None]))
    assert len(rig.problems()) == 1
    ingest(rig, save(tmp_path / f"{PAYMENTS}.json", [payment(1)]))
    assert (rig.problems(), amounts(rig)) == ([], {1: 1})


def test_pages_inside_data_are_opened_and_a_rival_list_is_not_ignored(rig, tmp_path):
    pages = {"code": 0, "data": [{"total": 2, "list": [payment(n)]} for n in (1, 2)]}
    rival = {"total": 1, "list": [], "records": [payment(3)]}
    save(tmp_path / f"{PAYMENTS}_a.json", pages)
    outcome = ingest(rig, save(tmp_path / f"{PAYMENTS}_b.json", rival).parent)
    assert amounts(rig) == {1: 1, 2: 1}
    assert "another list" in outcome.failures[str(tmp_path / f"{PAYMENTS}_b.json")]


@pytest.mark.parametrize("is_stored", [False, True])
def test_differing_copies_of_one_time_are_reported_and_repeats_change_nothing(
    rig, tmp_path, is_stored
):
    first = save(tmp_path / f"{PAYMENTS}_a.json", [payment(1, 10), payment(2)])
    second = save(tmp_path / f"{PAYMENTS}_b.json", [payment(1, 20), payment(2), payment(3)])
    if is_stored:
        ingest(rig, first)
    for _ in range(2):
        failures = ingest(rig, tmp_path, observed_at="2026-04-01").failures
        assert list(failures) == [str(second)] and "1 in all, such as 1)" in failures[str(second)]
        assert amounts(rig) == {1: 10, 2: 1, 3: 1}
        assert rig.value(f"select count(*) from billiards_ods.{PAYMENTS}") == 3
    assert ingest(rig, second, observed_at="2026-04-02").failures == {}
    assert amounts(rig)[1] == 20


def test_of_differing_copies_in_one_file_neither_is_loaded(rig, tmp_path):
    records = [payment(1, 10), payment(2), payment(1, 20), payment(2)]
    [problem] = ingest(rig, save(tmp_path / f"{PAYMENTS}.json", records)).failures.values()
    assert "differing copies" in problem and amounts(rig) == {2: 1}
