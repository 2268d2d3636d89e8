import pytest

from etl_assets.simulator import SMALL, Simulator

from .calls import FIRST_DAY, NOW


@pytest.fixture
def small():
    with Simulator(FIRST_DAY, NOW, size=SMALL) as simulator:
        yield simulator


@pytest.fixture(scope="module")
def two_halls():
    """Shared, so only for tests that change nothing."""
    with Simulator(FIRST_DAY, NOW, size=SMALL, halls=2) as simulator:
        yield simulator
