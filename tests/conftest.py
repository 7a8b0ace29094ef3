from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of published experiments, which belong to others and stay outside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data" / "reference"
    if not folder.is_dir():
        pytest.skip("../shared/data/reference is not beside this checkout")
    return folder
