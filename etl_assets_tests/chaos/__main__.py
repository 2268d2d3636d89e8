"""Strikes real runs with seeded faults, and judges the warehouse after each. See docs/chaos.md."""

import argparse
import itertools
import os
import sys
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait

from etl_assets.cli.terminal import print_grid
from etl_assets.settings import Settings
from etl_assets_tests.chaos.faults import FAULTS
from etl_assets_tests.chaos.rounds import Round, play, shuffled_kinds

UNDER_DAEMON = ("SIGKILL", "immediate restart", "killed backend", "overlapping runs")


def kinds(text):
    if unknown := set(text.split(",")) - FAULTS.keys():
        raise argparse.ArgumentTypeError(f"{unknown} is not among: {', '.join(FAULTS)}")
    return tuple(text.split(","))


def campaign(options):
    """Plays rounds until enough faults have struck, or one has failed. Misses are made up for."""
    seeds, may_mount = itertools.count(options.seed), not options.no_mount
    outcomes, playing = [], {}
    with ProcessPoolExecutor(options.shards) as pool:

        def begin(round_):
            playing[pool.submit(play, round_)] = len(round_.kinds)

        begin(Round(next(seeds), UNDER_DAEMON, under_daemon=True, may_mount=may_mount))
        while True:
            struck = sum(s.has_struck for outcome in outcomes for s in outcome.strikes)
            wanted = options.faults - struck - sum(playing.values())
            has_failed = any(outcome.failure for outcome in outcomes)
            if wanted > 0 and len(playing) < options.shards and not has_failed:
                seed = next(seeds)
                begin(Round(seed, shuffled_kinds(seed)[:wanted], may_mount=may_mount))
                continue
            if not playing:
                return outcomes
            for done in wait(playing, return_when=FIRST_COMPLETED).done:
                outcomes.append(done.result())
                del playing[done]


def summarise(outcomes):
    strikes = [strike for outcome in outcomes for strike in outcome.strikes]
    groups = {k: [s for s in strikes if s.kind == k] for k in sorted({s.kind for s in strikes})}
    rows = []
    for kind, group in (groups | {"all": strikes}).items():
        struck = sum(strike.has_struck for strike in group)
        counts = (struck, sum(strike.was_writing for strike in group), len(group) - struck)
        rows.append([kind, *map(str, counts)])
    print_grid(["fault", "struck", "in a write", "missed"], rows)
    print(f"The reader looked {sum(strike.looks for strike in strikes):,} times.")
    print(f"Room was limited by {' and '.join({o.room for o in outcomes if o.room})}.")


def main():
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many must strike")
    parser.add_argument("--seed", type=int, default=1, help="the first round's seed")
    parser.add_argument("--shards", type=int, default=3, help="rounds at a time")
    parser.add_argument("--only", type=kinds, metavar="KIND,...", help="one round of these")
    parser.add_argument("--daemon", action="store_true", help="play that round under `etl up`")
    parser.add_argument("--no-mount", action="store_true", help="limit file size; mount nothing")
    options = parser.parse_args()
    # The settings of a real warehouse, such as ALERT_URLS, must not reach these runs.
    for name in [name for name in os.environ if name.lower() in Settings.model_fields]:
        del os.environ[name]

    if options.only:
        outcomes = [play(Round(options.seed, options.only, options.daemon, not options.no_mount))]
    else:
        outcomes = campaign(options)
    summarise(outcomes)
    sys.exit("\n\n".join(outcome.failure for outcome in outcomes if outcome.failure) or 0)


if __name__ == "__main__":
    main()
