from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "quick", max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=10_000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture
def shared():
    """The folder of other people's data, which is kept outside the repository."""
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED
