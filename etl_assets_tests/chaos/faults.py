"""The faults. Each starts a run, strikes it, sees it end, and says whether it really struck."""

import time
from functools import partial

from etl_assets.feiqiu.client import ATTEMPTS
from etl_assets_tests.chaos.cluster import FAST, IMMEDIATE
from etl_assets_tests.chaos.relay import Relay
from etl_assets_tests.chaos.trial import reconnect

KILL_BACKENDS = """
    select pg_terminate_backend(pid) from pg_stat_activity
    where backend_type = 'client backend' and application_name not in ('judge', 'reader')
        and ($1 or pid in (select pid from pg_locks where locktype = 'advisory'))
"""


def sigkill(trial):
    run = trial.start()
    if is_inside := trial.reach_a_moment(run):
        run.kill()
    return not run.succeeds() and is_inside


def restart(mode, trial):
    run, seconds_down = trial.start(), trial.rng.choice([0, 0.2, 1])
    if is_inside := trial.reach_a_moment(run):
        trial.cluster.stop(mode)
        time.sleep(seconds_down)
        trial.cluster.start()
        reconnect(trial.rig)
    return not run.succeeds() and is_inside


def killed_backend(trial):
    """The writer's connection alone, or Dagster's as well."""
    run, is_every_one = trial.start(), trial.rng.random() < 0.5
    is_inside = trial.reach_a_moment(run) and trial.rig.rows(KILL_BACKENDS, is_every_one)
    return not run.succeeds() and bool(is_inside)


def dropped_database_connection(trial):
    with Relay(trial.cluster) as relay:
        run = trial.start(PG_DSN=relay.dsn)
        if is_inside := trial.reach_a_moment(run):
            relay.cut()
        return not run.succeeds() and is_inside


def full_disk(trial):
    run = trial.start()
    if not trial.reach_a_moment(run):
        return False
    with trial.cluster.out_of_room():
        has_failed = not run.succeeds()
    return has_failed and trial.cluster.was_refused_room()


def bad_replies(kind, trial):
    """To one table's requests: either fewer than the client tries, or all from then on."""
    rng, sim, table = trial.rng, trial.rig.sim, trial.rng.choice(trial.entities)
    after = rng.randrange(4) if table.is_dated else 0
    times = rng.choice([None, rng.randrange(1, ATTEMPTS)])
    pause = rng.choice([None, 1]) if kind == "http_429" and times else None
    sim.fail(kind, entity=table.name, after=after, times=times, retry_after=pause)
    run = trial.start(**{"API_TIMEOUT": "1"} if kind == "hang" else {})
    assert run.succeeds() or not times, f"{times} bad replies failed the run.\n{run.said()}"
    sim.clear_faults()
    return sum(request.entity == table.name for request in sim.requests) > after


def token_expiry(trial):
    sim, after = trial.rig.sim, trial.rng.randint(1, 4 * len(trial.entities))
    sim.behaviour.expired_status = trial.rng.choice([401, 200])
    run = trial.start()
    trial.wait_until(run, lambda: len(sim.requests) >= after)
    sim.behaviour.token_expired = True
    has_failed = not run.succeeds()
    sim.behaviour.token_expired = False
    return has_failed and "API_TOKEN" in run.said()


def overlap(trial):
    """The second run reads a hall that has changed since the first began, and must prevail."""
    first = trial.start()
    # A run takes a while to start, so the first is kept waiting at a write until then.
    with trial.holding_back(first):
        trial.hall.correct_a_bill_and_a_payment()
        trial.reader.allow_the_present()
        second = trial.start_a_command()
        trial.wait_until(second, lambda: trial.runs_at_work() == 2)
        have_met = trial.runs_at_work() == 2
    for run in (first, second):
        assert run.succeeds(), f"One of two overlapping runs failed.\n{run.said()}"
    return have_met


FAULTS = {
    "SIGKILL": sigkill,
    "fast restart": partial(restart, FAST),
    "immediate restart": partial(restart, IMMEDIATE),
    "killed backend": killed_backend,
    "dropped database connection": dropped_database_connection,
    "full disk": full_disk,
    "dropped API connection": partial(bad_replies, "dropped"),
    "HTTP 429": partial(bad_replies, "http_429"),
    "HTTP 500": partial(bad_replies, "http_500"),
    "hang": partial(bad_replies, "hang"),
    "cut-off reply": partial(bad_replies, "cut_off"),
    "token expiry": token_expiry,
    "overlapping runs": overlap,
}
