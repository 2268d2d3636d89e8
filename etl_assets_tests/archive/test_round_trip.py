import json
import shutil
from datetime import date, datetime, timedelta
from itertools import permutations

import pytest
from msgspec import Raw

from etl_assets.days import DayRange, now
from etl_assets.errors import UsageError
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import BILLS
from etl_assets_tests.archive.calls import archive, current, empty_ods, ingest
from etl_assets_tests.rig import CLOCK, DAYS, TICKETS, one_day

PAYMENTS, MEMBERS = "payment_transactions", "member_profiles"
HALF_AN_EMOJI = Raw(r'"半\ud83d"')
DAY = date(2026, 3, 1)
TWO_DAYS = DayRange(date(2026, 2, 28), DAY)


def ids(rig, table, day):
    return [record["id"] for record in rig.sim.records(table, day=day)]


def derived(rig):
    times = ("scd2_start_time", "scd2_end_time")
    return {
        name: [
            [v for c, v in zip(rig.catalog[name].columns, row, strict=True) if c.name not in times]
            for row in rows
        ]
        for name, rows in rig.contents().items()
    }


def asked(rig):
    return {request.entity for request in rig.sim.requests}


def test_archive_then_ingest_equals_a_direct_load(make_rig, tmp_path):
    direct = make_rig(Simulator(TWO_DAYS.first, CLOCK, size=SMALL, halls=2))
    replayed = make_rig(**{k: direct.variables[k] for k in ("api_base", "api_token", "store_id")})
    direct.sim.change(BILLS, ids(direct, BILLS, DAY)[0], memberName=HALF_AN_EMOJI)
    assert archive(direct, tmp_path / "a", days=TWO_DAYS).complete
    outcome = ingest(replayed, shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a"))
    assert (outcome.failures, outcome.findings) == ({}, [])

    direct.load(days=TWO_DAYS)
    direct.load(TICKETS, days=TWO_DAYS)
    for rig in (direct, replayed):
        rig.seed_example()
        rig.build()
    assert current(replayed) == current(direct)
    assert derived(replayed) == derived(direct)
    for query in (
        f"select payload::text from billiards_ods.{BILLS} order by record_key",
        "select table_name, site_id, day, status from etl_admin.verdict order by 1, 2, 3",
        "select * from billiards_ods.loaded_days order by 1, 2",
    ):
        assert replayed.rows(query) == direct.rows(query)

    direct.sim.requests.clear()
    again = replayed.load(days=TWO_DAYS) | replayed.load(TICKETS, days=TWO_DAYS)
    assert sum(tally.rows_written for tally in again.values()) == 0
    assert BILLS in asked(direct) and TICKETS not in asked(direct)


def test_pretty_changes_only_white_space_and_folders_are_private(rig, tmp_path):
    rig.sim.change(PAYMENTS, ids(rig, PAYMENTS, DAY)[0], remark=HALF_AN_EMOJI, fee=Raw("1.10"))
    pages = []
    for name, pretty in (("plain", False), ("pretty", True)):
        archive(rig, tmp_path / name, PAYMENTS, days=one_day(DAY), pretty=pretty)
        [page] = (tmp_path / name).rglob("GetPayLogListPage__p0001.json")
        pages.append(page.read_bytes())
    assert pages[0] != pages[1] and b"".join(pages[0].split()) == b"".join(pages[1].split())
    assert json.loads(pages[0]).keys() == {"code", "data"}
    assert b"\\ud83d" in pages[0] and b'"fee":1.10' in pages[0]
    for path in [tmp_path / "plain", *(tmp_path / "plain").rglob("*")]:
        if path.is_dir():
            assert path.stat().st_mode & 0o777 == 0o700
        else:
            assert path.stat().st_mode & 0o777 == 0o600
            assert rig.sim.token.encode() not in path.read_bytes()


@pytest.mark.parametrize("window", ["own", "other", "ignored"])
def test_archives_in_any_order_end_as_the_api_did(rig, tmp_path, window):
    rig.sim.behaviour.window = window
    tables = (BILLS, TICKETS, MEMBERS)
    gone, moved, flipped, restored, *_ = rig.sim.records(BILLS, day=DAY)
    archive(rig, tmp_path / "1", *tables, days=TWO_DAYS)
    rig.sim.delete(BILLS, restored["id"])
    rig.sim.change(BILLS, flipped["id"], payAmount=1)
    rig.sim.move(BILLS, moved["id"], datetime(2026, 2, 28, 20))
    archive(rig, tmp_path / "2", *tables, days=TWO_DAYS)
    rig.sim.restore(BILLS, restored["id"])
    rig.sim.change(BILLS, flipped["id"], payAmount=flipped["payAmount"])
    rig.sim.delete(BILLS, gone["id"])
    rig.sim.delete(MEMBERS, rig.sim.records(MEMBERS)[0]["id"])
    archive(rig, tmp_path / "3", *tables, days=TWO_DAYS)
    rig.load(*tables, days=TWO_DAYS)
    expected = current(rig, *tables)
    for order in permutations("123") if window == "own" else ("123", "321"):
        empty_ods(rig, *tables)
        outcome = ingest(rig, *(tmp_path / name for name in order))
        assert (outcome.failures, outcome.findings) == ({}, []), order
        assert current(rig, *tables) == expected, order


def test_the_second_read_saves_records_that_moved_or_were_opened_long_before(rig, tmp_path):
    moved, long_open, gone, *_ = ids(rig, BILLS, DAY)
    rig.load(BILLS, days=one_day(DAY))
    before = rig.live_keys(BILLS)
    rig.sim.behaviour.window = "other"
    rig.sim.move(BILLS, moved, datetime(2026, 3, 2, 20))
    rig.sim.change(BILLS, long_open, createTime=datetime(2026, 2, 26, 20))
    rig.sim.delete(BILLS, gone)
    archive(rig, tmp_path / "a", BILLS, days=one_day(DAY))
    assert ingest(rig, tmp_path / "a").tallies[BILLS].deleted == 1
    assert before - rig.live_keys(BILLS) == {str(gone)}
    assert len(rig.live_keys(BILLS) - before) < 3
    assert rig.value("select array_agg(biz_date) from billiards_ods.loaded_days") == [DAY]


def test_an_empty_reply_or_a_mass_deletion_is_not_believed(rig, tmp_path):
    rig.load(MEMBERS)
    before = rig.live_keys(MEMBERS)
    rig.sim.fail("empty", entity=MEMBERS, times=None)
    archive(rig, tmp_path / "empty", MEMBERS)
    outcome = ingest(rig, tmp_path / "empty", accept_deletes=True)
    assert [result.status for result in outcome.findings] == ["unverified"]
    rig.sim.clear_faults()
    for key in sorted(before)[5:]:
        rig.sim.delete(MEMBERS, int(key))
    archive(rig, tmp_path / "few", MEMBERS)
    assert [result.status for result in ingest(rig, tmp_path / "few").findings] == ["failed"]
    assert rig.live_keys(MEMBERS) == before
    assert ingest(rig, tmp_path / "few", accept_deletes=True).findings == []
    assert len(rig.live_keys(MEMBERS)) == 5


def test_a_window_that_is_not_intact_neither_deletes_nor_passes(rig, tmp_path):
    rig.load(PAYMENTS, days=one_day(DAY))
    before, gone = rig.live_keys(PAYMENTS), ids(rig, PAYMENTS, DAY)[0]
    rig.sim.delete(PAYMENTS, gone)
    archive(rig, tmp_path / "sound", PAYMENTS, days=one_day(DAY))
    harms = {
        "does not match its checksum": lambda page: page.write_text('{"code":0,"data":[]}'),
        "is missing": lambda page: page.unlink(),
        "is not part of the archive": lambda page: shutil.copy(page, page.with_stem("copy")),
    }
    for number, (problem, harm) in enumerate(harms.items()):
        copy = shutil.copytree(tmp_path / "sound", tmp_path / str(number))
        harm(next(copy.rglob("*__p0001.json")))
        assert list(ingest(rig, copy).failures.values()) == [problem]
        assert rig.live_keys(PAYMENTS) == before
        assert [result.status for result in rig.problems(PAYMENTS)] == ["unverified"]

    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["windows"][0]["observed_at"] = (now() + timedelta(hours=1)).isoformat()
    for text, problem in ((json.dumps(manifest), "future"), ("", "damaged")):
        (copy / "manifest.json").write_text(text)
        outcome = ingest(rig, copy)
        assert problem in outcome.failures[str(copy)] and not outcome.tallies

    ingest(rig, tmp_path / "sound")
    assert (before - rig.live_keys(PAYMENTS), rig.problems(PAYMENTS)) == ({str(gone)}, [])


def test_an_unfinished_archive_resumes_and_no_other_is_overwritten(rig, tmp_path):
    folder, tables = tmp_path / "a", (PAYMENTS, MEMBERS, BILLS, TICKETS)
    rig.load(PAYMENTS)
    rig.sim.delete(PAYMENTS, ids(rig, PAYMENTS, DAY)[0])

    def interrupt(_table, tally):
        if tally.fetched:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive(rig, folder, PAYMENTS, progress=interrupt)
    left = json.loads((folder / "manifest.json").read_text())
    assert (left["complete"], len(left["windows"])) == (False, 1)
    with pytest.raises(UsageError, match=f"different, unfinished archive: --start {DAYS.first}"):
        archive(rig, folder, PAYMENTS, days=one_day(DAY))

    rig.sim.fail("http_500", entity=MEMBERS, times=None)
    rig.sim.fail("error_code", entity=TICKETS, times=2)
    manifest = archive(rig, folder, *tables)
    assert (manifest.complete, set(manifest.failures)) == (False, {MEMBERS, TICKETS})
    assert manifest.windows[0].observed_at.isoformat() == left["windows"][0]["observed_at"]
    outcome = ingest(rig, folder)
    assert "unfinished" in outcome.failures[str(folder)]
    assert outcome.tallies[BILLS].added and not outcome.tallies[PAYMENTS].deleted

    rig.sim.clear_faults()
    rig.sim.requests.clear()
    assert archive(rig, folder, *tables).complete
    assert asked(rig) == {MEMBERS, TICKETS}
    assert sum(request.entity == TICKETS for request in rig.sim.requests) == 2
    assert ingest(rig, folder).tallies[PAYMENTS].deleted == 1
    assert rig.problems(*tables) == []
    for taken, message in ((folder, "finished archive"), (tmp_path, "other files")):
        with pytest.raises(UsageError, match=message):
            archive(rig, taken, *tables)
