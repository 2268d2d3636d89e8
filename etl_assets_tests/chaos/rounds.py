"""A round: one seed, one new warehouse, and faults one after another."""

import random
import shlex
import time
import traceback
from dataclasses import dataclass, field
from typing import NamedTuple

from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.chaos.cluster import own_cluster
from etl_assets_tests.chaos.faults import FAULTS
from etl_assets_tests.chaos.hall import FIRST_DAY, OPENING_CLOCK, Hall
from etl_assets_tests.chaos.reader import slow_the_writes
from etl_assets_tests.chaos.trial import DaemonTrial, Trial, reconnect
from etl_assets_tests.rig import Rig

KINDS = (*FAULTS, "SIGKILL", "SIGKILL")
SHARE_WITH_EVERY_TABLE = 0.12


class Round(NamedTuple):
    seed: int
    kinds: tuple[str, ...]
    under_daemon: bool = False
    may_mount: bool = True

    @property
    def replay(self):
        words = ["--seed", str(self.seed), "--only", ",".join(self.kinds)]
        words += ["--daemon"] * self.under_daemon + ["--no-mount"] * (not self.may_mount)
        return shlex.join([".venv/bin/python", "-m", __package__, *words])


class Strike(NamedTuple):
    kind: str
    has_struck: bool
    was_writing: bool
    looks: int


@dataclass
class Outcome:
    room: str = ""
    strikes: list[Strike] = field(default_factory=list)
    failure: str | None = None


def shuffled_kinds(seed):
    return tuple(random.Random(seed).sample(KINDS, len(KINDS)))


def play(round_):
    """Stops at the first failure, since what follows would only inherit it."""
    outcome = Outcome()
    try:
        for strike in _strikes(round_, outcome):
            outcome.strikes.append(strike)
    except Exception:
        failed = round_._replace(kinds=round_.kinds[: len(outcome.strikes) + 1])
        outcome.failure = (
            f"{traceback.format_exc()}Seed {failed.seed} failed at fault {len(failed.kinds)}, "
            f"{failed.kinds[-1]}. To replay it:\n    {failed.replay}"
        )
    return outcome


def _strikes(round_, outcome):
    simulator = Simulator(FIRST_DAY, OPENING_CLOCK, seed=round_.seed, halls=2, size=SMALL)
    with simulator, own_cluster(round_.may_mount) as cluster:
        outcome.room, hall = cluster.room, Hall(simulator)
        home = cluster.folder / "home"
        home.mkdir()
        rig = Rig(simulator, cluster.dsn, None, home, {"history_start": FIRST_DAY})
        # With any rate limit, runs take turns at the API. Sharing a run takes seconds to start.
        processes = 2 if round_.seed % 3 == 1 else 1
        rig.variables |= {"api_page_size": 20, "api_rate_limit": 1000, "etl_processes": processes}
        reconnect(rig)
        rig.init()
        rig.seed_example()
        rig.run(hall.span)
        slow_the_writes(rig.connection)
        for number, kind in enumerate(round_.kinds, 1):
            # A generator per fault, so that one's timing cannot change the next one's choices.
            began, rng = time.monotonic(), random.Random(f"{round_.seed}/{number}")
            is_whole = round_.under_daemon or rng.random() < SHARE_WITH_EVERY_TABLE
            trial = (DaemonTrial if round_.under_daemon else Trial)(
                cluster, rig, hall, rng, is_whole=is_whole
            )
            has_struck = trial.hold(FAULTS[kind])
            name = f"{kind}, under the daemon" if round_.under_daemon else kind
            print(
                f"seed {round_.seed}, fault {number}: {name}{', every table' * is_whole}: "
                f"{'struck' if has_struck else 'missed'}, {time.monotonic() - began:.0f} s",
                flush=True,
            )
            yield Strike(name, has_struck, has_struck and trial.was_writing, trial.reader.looks)
        rig.connection.close()
