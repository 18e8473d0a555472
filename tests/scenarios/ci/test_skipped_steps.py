"""What each driver says of the steps that a failure skipped."""

import pytest

from bot.services.ci.drivers import driver_for
from bot.services.failure_reading import read_failure
from tests.systems import LOG, Actions, AzureStep, BuildkiteStep, Multibranch
from tests.world import AUTHOR, MAINTAINER


@pytest.mark.parametrize(
    ("kind", "later", "expected"),
    [
        *((kind, later, bool(later)) for kind in (Actions, AzureStep, BuildkiteStep) for later in ([], ["mypy"])),
        (Actions, ["Upload coverage"], False),
        (Multibranch, [], False),
    ],
)
def test_a_driver_tells_whether_work_was_skipped(world, monkeypatch, kind, later, expected):
    answers = []

    def reading(context, job, build, keys):
        answers.append(driver_for(job.target).skipped_steps(context, job.target, build))
        return read_failure(context, job, build, keys)

    monkeypatch.setattr("workers.failures.log_reading.read_failure", reading)
    system = kind(world)
    system.configure()
    pull = world.repo.open_pull(AUTHOR)
    system.begin(pull)
    if later:
        (system.runs if kind is Actions else system.builds)(pull)[-1].job("unit").later_steps = later
    system.finish(pull, LOG)
    world.wait(31)
    world.say(pull, MAINTAINER, "@bot why [unit]")
    assert answers == [expected]
