import pytest

from tests.contract.checker import Checker


@pytest.fixture(scope="session")
def checker():
    """The first use downloads the pinned descriptions into .contract/."""
    return Checker()
