"""Reads what Kitchen and Pan log, in English or Chinese, for the last run of each job."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from etl_assets.days import SHANGHAI
from etl_assets.lineage.model import Unresolved
from etl_assets.lineage.schedules.text_file import read_text
from etl_assets.lineage.schedules.timing import Finding, Launch, Run

MAX_BYTES = 200_000_000
STARTED = "Start of job execution|开始执行任务|Dispatching started for transf|为了转换解除补丁开始"
ENTRY_ENDED = r"(?:Finished job entry|完成作业项).*(?:result|结果)=\[(?P<result>true|false)\]"
ENDED = "Job execution finished|任务执行完毕"
FAILED = "Errors detected|错误被检测到|Transformation detected one or more steps with errors"
LINE = re.compile(
    r"^(?P<time>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d)(?:\.\d+)? - (?P<name>.{1,500}?) - "
    rf"(?:(?P<started>{STARTED})|{ENTRY_ENDED}|(?P<ended>{ENDED})|.{{0,200}}?(?:{FAILED}))",
    re.MULTILINE,
)


def read_kettle_log(path: Path) -> Iterator[Finding]:
    runs: dict[str, Run] = {}
    last_entry: dict[str, str] = {}
    for line in LINE.finditer(read_text(path, MAX_BYTES)):
        # Some versions put the file's path before the name.
        name = line["name"].rpartition(" : ")[2]
        if line["started"]:
            try:
                time = datetime.strptime(line["time"], "%Y/%m/%d %H:%M:%S").replace(tzinfo=SHANGHAI)
            except ValueError:
                continue
            runs[name] = Run(time, "", f"log {path.name}")
            last_entry.pop(name, None)
        elif line["result"]:
            last_entry[name] = "succeeded" if line["result"] == "true" else "failed"
        elif name in runs:
            outcome = last_entry.get(name, "") if line["ended"] else "failed"
            runs[name] = replace(runs[name], outcome=outcome)
    if not runs:
        yield Unresolved(str(path), "no Kettle job or transformation starts in this log")
    for name, run in runs.items():
        yield Launch(str(path), name=name, run=run)
