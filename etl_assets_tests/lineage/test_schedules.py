"""Crontabs, wrapper scripts and Kettle logs, and the jobs that they name."""

from datetime import datetime, timedelta

import pytest

from etl_assets.days import SHANGHAI
from etl_assets.errors import UsageError
from etl_assets.lineage.schedules.crontab import read_crontab
from etl_assets.lineage.schedules.kettle_log import read_kettle_log
from etl_assets.lineage.schedules.matching import apply_findings
from etl_assets.lineage.schedules.timing import Launch, next_runs, shown
from etl_assets_tests.lineage.graphs import NOW, graph_of, scanned


@pytest.fixture
def crontab(tmp_path):
    def read(*lines, encoding="utf-8", newline="\n"):
        path = tmp_path / "crontab"
        path.write_bytes(newline.join(lines).encode(encoding))
        return list(read_crontab(path))

    return read


def started(findings):
    return [
        each.path or each.name if isinstance(each, Launch) else each.reason for each in findings
    ]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/opt/pdi/kitchen.sh -file=/etl/a.kjb -pass=secret >> /log/a.log 2>&1", ["/etl/a.kjb"]),
        ("root /opt/pdi/pan.sh /file:/etl/b.ktr /level:Basic", ["/etl/b.ktr"]),
        ("etl cd /etl/jobs && ../pdi/kitchen.sh -file ../a.kjb", ["/etl/a.kjb"]),
        (
            'sh pan.sh -file="/etl/日 报.ktr"; sh pan.sh --file=$ROOT/c.ktr',
            ["/etl/日 报.ktr", "/srv/c.ktr"],
        ),
        (
            ". /nowhere/profile; flock -n /tmp/l nohup kitchen.sh -file:${ROOT}/a.kjb &",
            ["/srv/a.kjb"],
        ),
        ("su - etl -c 'cd /etl; kitchen.sh -file=a.kjb'", ["/etl/a.kjb"]),
        (r"kitchen.sh -param:D=$(date +\%F) -file=/etl/a.kjb # -file=/old.kjb", ["/etl/a.kjb"]),
        ("kitchen.sh -rep=main -user=a -pass=b -dir=/daily -job=nightly", ["nightly"]),
        (
            "psql -f /etl/a.sql; mysql -psecret < /etl/b.sql > /out.sql",
            ["/etl/a.sql", "/etl/b.sql"],
        ),
        ("echo kitchen.sh -file=/etl/a.kjb; pg_dump db > /backup/x.sql", []),
        ("pan.sh -file -pass=secret", ["pan.sh is given no file, job or transformation"]),
        ("/nowhere/run.sh", ["the script /nowhere/run.sh was not found"]),
        ("kitchen.sh -file='/etl/a.kjb", ["a quotation mark in the command is never closed"]),
    ],
)
def test_commands(crontab, command, expected):
    found = crontab('ROOT = "/srv"', f"30 2 * * * {command}")
    assert started(found) == expected
    assert "secret" not in repr(found)


def test_wrapper_scripts_are_followed_and_never_run(crontab, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "env.sh").write_text(
        'export PDI="/opt/pdi"\nRUN="$PDI/kitchen.sh -norep"\n'
    )
    (tmp_path / "bin" / "run.sh").write_text(f"""#!/bin/bash
# It's run nightly: kitchen.sh -file=old.kjb
HERE="$(cd "$(dirname "$0")" && pwd)"
source $HERE/env.sh
touch {tmp_path}/ran
cat <<EOF
don't pan.sh -file=quoted.ktr
EOF
if [ -n "$1" ]; then
  $RUN \\
    -file="$HERE/../jobs/$1.kjb"
fi
""")
    (tmp_path / "loop.sh").write_text("sh /loop.sh\n" * 9)
    assert started(crontab("@daily /nowhere/bin/run.sh sales")) == ["/nowhere/jobs/sales.kjb"]
    assert not (tmp_path / "ran").exists()
    (tmp_path / "nightly").write_text("#!/usr/bin/env bash\rpan.sh -file=/a.ktr\r")
    assert started(crontab(f"@daily root {tmp_path}/nightly")) == ["/a.ktr"]
    assert set(started(crontab("@daily /loop.sh"))) == {
        "scripts call one another too deeply to follow /loop.sh"
    }


def test_times(crontab):
    found = crontab(
        "# m h dom mon dow",
        "@weekly pan.sh -file=/a.ktr",
        "15\t9-17/4  * * mon-fri pan.sh -file=/a.ktr",
        "@reboot pan.sh -file=/a.ktr",
        "CRON_TZ=America/New_York",
        "0 12 * * * pan.sh -file=/a.ktr",
    )
    weekly, workdays, reboot, abroad = (next_runs(each.schedules, NOW) for each in found)
    sunday = datetime(2026, 3, 8, tzinfo=SHANGHAI)
    assert weekly == [sunday + timedelta(weeks=week) for week in range(10)]
    assert list(map(shown, workdays[:3])) == [
        "2026-03-02 13:15",
        "2026-03-02 17:15",
        "2026-03-03 09:15",
    ]
    assert reboot == []
    # New York's clocks go forward on 8 March.
    assert [time.hour for time in abroad] == [1] * 6 + [0] * 4


def test_bad_lines_are_listed_and_the_rest_is_read(crontab):
    lines = ("61 2 * * * pan.sh -file=/a.ktr", "oops", "0 2 * * * pan.sh -file=/日报.ktr")
    zone = ("CRON_TZ=Mars/Base", "0 2 * * * pan.sh -file=/c.ktr")
    assert started(crontab(*lines, *zone, encoding="gbk", newline="\r\n")) == [
        "the time cannot be read: bad minute",
        "this is neither a setting nor five time fields and a command",
        "/日报.ktr",
        "CRON_TZ=Mars/Base is not a time zone",
    ]
    with pytest.raises(UsageError, match="over the limit"):
        crontab("#" * 1_000_001)


def test_schedules_reach_scanned_copies_and_all_that_they_call(crontab):
    graph = graph_of(
        scanned("/copy/daily/main.kjb", calls=["/copy/sub.kjb", "/gone.ktr"]),
        scanned("/copy/weekly/main.kjb"),
        scanned("/copy/sub.kjb", calls=["/copy/load.ktr", "/copy/daily/main.kjb"]),
        scanned("/copy/load.ktr"),
    )
    apply_findings(
        graph,
        crontab(
            "0 2 * * * kitchen.sh -file=/nowhere/daily/main.kjb",
            "0 2,3 * * * pan.sh -file=/nowhere/load.ktr",
            "0 4 * * * kitchen.sh -file=/nowhere/main.kjb",
            "0 5 * * * kitchen.sh -file=/nowhere/other.kjb",
        ),
    )
    load = graph.jobs["/copy/load.ktr"]
    assert load.planned == (
        "0 2,3 * * * (cron: crontab, line 2); 0 2 * * * (cron: crontab, line 1, through main)"
    )
    assert [time.hour for time in next_runs(load.schedules, NOW)] == [2, 3] * 5
    assert graph.jobs["/copy/weekly/main.kjb"].schedules == ()
    assert [item.reason for item in graph.unresolved] == [
        "/nowhere/main.kjb could be /copy/daily/main.kjb or /copy/weekly/main.kjb",
        "/nowhere/other.kjb has not been scanned",
    ]


def test_last_runs_from_kettle_logs(tmp_path):
    log = tmp_path / "etl.log"
    log.write_text(
        """2026/03/01 02:00:01 - main - Start of job execution
2026/03/01 02:00:09 - main - Finished job entry [load] (result=[true])
2026/03/01 02:00:09 - main - Job execution finished
2026/03/02 02:00:01 - main - Start of job execution
2026/03/02 02:01:00 - load - Dispatching started for transformation [load]
2026/03/02 02:01:05 - load - ERROR (version 9.4, build 0 from 2022-11-08 by x) : Errors detected!
2026/03/02 02:01:05 - main - Finished job entry [load] (result=[false])
2026/03/02 02:01:05 - main - Job execution finished
2026/03/02 03:00:00 - 日报 - 开始执行任务
2026/03/02 03:00:07 - 日报 - 完成作业项[成功] (结果=[true])
2026/03/02 03:00:07 - 日报 - 任务执行完毕
""",
        encoding="gbk",
    )
    graph = graph_of(
        scanned("/main.kjb", calls=["/load.ktr", "/quiet.sql"]),
        *map(scanned, ("/load.ktr", "/quiet.sql", "/日报.kjb")),
    )
    apply_findings(graph, read_kettle_log(log))
    assert [str(job.last_run) for job in graph.jobs.values()] == [
        "2026-03-02 02:00 failed (log etl.log)",
        "2026-03-02 02:01 failed (log etl.log)",
        "2026-03-02 02:00 (log etl.log: main failed)",
        "2026-03-02 03:00 succeeded (log etl.log)",
    ]
