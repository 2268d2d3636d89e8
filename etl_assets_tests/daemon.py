"""`etl up` as a real process, with its GraphQL API and a real browser."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import timedelta

import requests
from playwright.sync_api import expect, sync_playwright

from etl_assets.days import BusinessCalendar, DayRange
from etl_assets_tests.rig import ETL

REPOSITORY = {
    "repositoryName": "__repository__",
    "repositoryLocationName": "etl_assets.definitions",
}
PATIENCE = 240
LAUNCHED = "... on LaunchRunSuccess { run { id } } ... on Error { message }"


def recent_days(count):
    """Dagster's partitions follow the real clock, so tests of the daemon must too."""
    last = BusinessCalendar(8).last_closed_day()
    return DayRange(last - timedelta(days=count - 1), last)


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.5)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Daemon:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def graphql(self, query, **variables):
        body = {"query": query, "variables": variables}
        reply = requests.post(f"{self.url}/graphql", json=body, timeout=120).json()
        assert "errors" not in reply, reply
        return next(iter(reply["data"].values()))

    def stop_schedules(self):
        """They would load days behind a test's back, depending on the minute."""
        listed = self.graphql(
            "query($r: RepositorySelector!) { schedulesOrError(repositorySelector: $r) {"
            "... on Schedules { results { scheduleState { id status } } } } }",
            r=REPOSITORY,
        )
        for schedule in listed["results"]:
            stop = "mutation($id: String!) { stopRunningSchedule(id: $id) { __typename } }"
            self.graphql(stop, id=schedule["scheduleState"]["id"])

    def backfills(self):
        query = """{ partitionBackfillsOrError {
            ... on PartitionBackfills { results { id status tags { key value } } } } }"""
        return self.graphql(query)["results"]

    def runs(self):
        query = (
            "{ runsOrError { ... on Runs { results { id status jobName tags { key value } } } } }"
        )
        return self.graphql(query)["results"]

    def launch(self, job, config=None, tables=None):
        """As the launchpad does. Returns the run's id."""
        selector = REPOSITORY | {"jobName": job}
        if tables:
            selector["assetSelection"] = [{"path": path} for path in tables]
            selector["assetCheckSelection"] = []
        launched = self.graphql(
            "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) {"
            + LAUNCHED
            + "... on RunConfigValidationInvalid { errors { message } } } }",
            p={"selector": selector, "runConfigData": config or {}},
        )
        assert "run" in launched, launched
        return launched["run"]["id"]

    def reexecute_from_failure(self, run_id):
        launched = self.graphql(
            "mutation($p: ReexecutionParams!) { launchRunReexecution(reexecutionParams: $p) {"
            + LAUNCHED
            + "} }",
            p={"parentRunId": run_id, "strategy": "FROM_ASSET_FAILURE"},
        )
        assert "run" in launched, launched
        return launched["run"]["id"]

    def sensor_says(self):
        found = self.graphql(
            "query($s: SensorSelector!) { sensorOrError(sensorSelector: $s) { ... on Sensor {"
            "sensorState { ticks(limit: 1) { skipReason error { message } } } } } }",
            s=REPOSITORY | {"sensorName": "heal"},
        )
        ticks = found["sensorState"]["ticks"]
        assert not any(tick["error"] for tick in ticks), ticks
        return "".join(tick["skipReason"] or "" for tick in ticks)


@contextmanager
def etl_up(rig, *, schedules=False, environment=None):
    port = free_port()
    with subprocess.Popen(
        [ETL, "up", "--port", str(port)],
        env=environment or rig.environment(),
        cwd=rig.home,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert f":{port}" in process.stdout.readline()
            daemon = Daemon(port)
            if not schedules:
                daemon.stop_schedules()
            yield daemon
        finally:
            process.terminate()
    assert process.returncode == 0


@contextmanager
def browser_page(daemon):
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    )
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(base_url=daemon.url, viewport={"width": 1500, "height": 950})
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(daemon.url), lambda route: route.abort())
        try:
            yield page
        finally:
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/last.png")
            browser.close()
