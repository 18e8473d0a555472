"""Every CI system's driver. Jobs are shown in this order."""

from collections.abc import Callable

from bot.core.model.jobs import Target
from bot.core.model.systems import STEP
from bot.services.checkup import Checkup
from bot.services.ci import azure, buildkite
from bot.services.ci.actions import dispatches, labels, reruns
from bot.services.ci.azure import doctor as azure_doctor
from bot.services.ci.buildkite import doctor as buildkite_doctor
from bot.services.ci.driver import Driver
from bot.services.ci.jenkins import doctor as jenkins_doctor
from bot.services.ci.jenkins import multibranch, plain
from bot.settings import Settings
from bot.store.health.probes import ProbeFailure

DRIVERS: dict[str, Driver] = {
    "actions": reruns,
    "jenkins": multibranch,
    "jenkins_job": plain,
    "buildkite": buildkite,
    "buildkite" + STEP: buildkite,
    "azure": azure,
    "azure" + STEP: azure,
    "label": labels,
    "dispatch": dispatches,
}

# For each kind of server: one cheap call that checks that the named server answers, and accepts the bot.
SERVER_CHECKS: dict[str, Callable[[Settings, str], Checkup | ProbeFailure]] = {
    "jenkins": jenkins_doctor.check_server,
    "buildkite": buildkite_doctor.check_server,
    "azure": azure_doctor.check_server,
}


def driver_for(target: Target) -> Driver:
    return DRIVERS[target.system]
