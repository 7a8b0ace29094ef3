import pytest

import geotbr


@pytest.fixture(scope="session")
def data():
    """Twenty geos; a 5% lift in the group "treatment" from 2025-04-07, for 14 days."""
    return geotbr.simulate(geos=20, pre_periods=70, periods=14, drift=0.02, seed=1)


@pytest.fixture(scope="session")
def history(data):
    return data[data["date"] < "2025-04-07"]


@pytest.fixture(scope="session")
def plan(history):
    return geotbr.design(history, metric="sales", periods=14, iroas=2)
