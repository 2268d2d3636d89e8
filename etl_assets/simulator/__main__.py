"""Serve a simulated Feiqiu API on the loopback address."""

import argparse
import gc
import json
import os
import stat
import sys
from contextlib import suppress
from datetime import date, datetime
from threading import Event

from .simulator import Simulator
from .size import FULL, SMALL

_SIZES = {"full": FULL, "small": SMALL}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m etl_assets.simulator", description=__doc__)
    parser.add_argument("--first-day", type=date.fromisoformat, required=True)
    parser.add_argument(
        "--now", type=datetime.fromisoformat, help="Shanghai time (default: follow the real clock)"
    )
    parser.add_argument("--halls", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", choices=_SIZES, default="full")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--latency", type=float, default=0.0, help="seconds added to each reply")
    arguments = parser.parse_args()
    if arguments.halls < 1:
        parser.error("--halls must be at least 1")
    return arguments


def _wait_for_the_end() -> None:
    """A pipe closes when the parent dies, however it dies, so no server is left behind."""
    if sys.stdin and stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
        while sys.stdin.buffer.read(4096):
            pass
    else:
        Event().wait()


def main() -> None:
    arguments = _arguments()
    # The history is millions of objects that never die; the collector need not walk them.
    gc.disable()
    simulator = Simulator(
        arguments.first_day,
        arguments.now,
        seed=arguments.seed,
        halls=arguments.halls,
        size=_SIZES[arguments.size],
        port=arguments.port,
        keep_requests=False,
    )
    gc.freeze()
    gc.enable()
    simulator.behaviour.latency = arguments.latency
    with simulator, suppress(KeyboardInterrupt):
        ready = {"url": simulator.url, "token": simulator.token, "site_ids": simulator.site_ids}
        print(json.dumps(ready), flush=True)
        _wait_for_the_end()


if __name__ == "__main__":
    main()
