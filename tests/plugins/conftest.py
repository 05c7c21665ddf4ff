import pytest

from skgaze.plugins._registry import run_time


@pytest.fixture(autouse=True)
def _forget_registrations():
    yield
    for registered in run_time.values():
        registered.clear()
