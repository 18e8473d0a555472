import pytest


@pytest.fixture(
    params=[list, lambda hooks: hooks * 2, lambda hooks: hooks[::-1]], ids=["in order", "twice", "reversed"]
)
def unruly(request, world):
    """The world, with GitHub's webhooks coming in each of the ways that they can."""
    world.shuffle = request.param
    return world
