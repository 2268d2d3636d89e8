"""A few faults from the campaign. `make chaos` runs all of it."""

from etl_assets_tests.chaos.rounds import Round, play

KINDS = ("SIGKILL", "immediate restart", "cut-off reply")


def test_the_next_run_converges_after_each_fault():
    outcome = play(Round(seed=2, kinds=KINDS))

    assert outcome.failure is None, outcome.failure
    assert [strike.kind for strike in outcome.strikes if strike.has_struck] == list(KINDS)
