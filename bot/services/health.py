"""The health checks, each with its condition, cause and fix. The dashboard, `runci doctor` and the metrics show these.

They read only what is in Redis. `runci doctor` also calls the services itself, and words its findings by this file.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.core.model.systems import TRAITS
from bot.core.text import counted, duration, first_few
from bot.services.checkup import Checkup, Checkups, fail, warn
from bot.settings import Settings, server_prefix
from bot.store import clock
from bot.store.health import deployment, halts, probes, webhook_health
from bot.store.health.deployment import Health, InstallationQuota
from bot.store.health.probes import GITHUB, ProbeFailure
from bot.store.health.webhook_health import BAD_SIGNATURE, Loss
from bot.store.keys import DAY
from bot.store.limits.shares import SHARES, Priority
from bot.store.records import repos
from bot.store.redis.troubleshooting import RedisProblem

LATE_SECONDS = 60
FEW_WRITES = 30
LOST_ACCESS_DAYS = 7  # after that, the owner is taken to have meant it
LATE_WEBHOOK_SECONDS = 30  # how long a good delivery has to disprove a wrong secret
FAILING_WEBHOOK_SECONDS = 60  # longer than a restart
NAMES_SHOWN = 3

BUILDKITE_SCOPES = ("read_builds", "write_builds", "read_build_logs")
WEBHOOK_ADDRESS = "the bot's public address followed by /webhook"


@dataclass(frozen=True)
class Snapshot:
    host_now: HostTime
    now: float
    health: Health
    repos: list[Repo]
    quotas: list[InstallationQuota]
    failures: list[ProbeFailure]
    halts: halts.Halts
    forbidden_since: dict[str, float]  # by the repository's name
    loss: Loss | None
    mistakes: dict[str, str]  # the first in each repository's configuration, by the repository's name


Check = Callable[[Snapshot], Iterable[Checkup]]


def read_snapshot(redis: Redis, settings: Settings, host_now: HostTime) -> Snapshot:
    health, now = deployment.read_health(redis, host_now), clock.github_time(redis, host_now)
    halted = halts.read(redis)
    # Where the bot can't read the file, it would never learn that a mistake has been mended.
    known = deployment.read_repos(redis)
    served = [repo for repo in known if settings.serves(repo.name) and not repo.archived and not halted.of(repo)]
    readable = (repo for repo in repos.with_mistakes(redis, served) if not repos.is_refused(redis, repo.id))
    configs = {repo.name: repos.effective_config(redis, repo.id) for repo in readable}
    return Snapshot(
        host_now,
        now,
        health,
        known,
        deployment.read_quotas(redis, now),
        [probed.failure for _, probed in sorted(probes.read(redis).items()) if probed.failure],
        halted,
        repos.forbidden_since(redis, served),
        webhook_health.read(redis).loss,
        {name: config.mistakes[0] for name, config in configs.items() if config and config.mistakes},
    )


def _redis(problem: RedisProblem | None) -> list[Checkup]:
    return [fail(problem.cause, problem.fix)] if problem else []


def _no_workers(seen: Snapshot) -> Checkups:
    # A worker can neither work nor record a heartbeat while Redis takes no writes.
    if not seen.health.workers and not seen.health.write_problem:
        yield fail(
            "No worker is running",
            "Commands are kept, but not answered. Start `runci serve`, or `runci worker` with the same `REDIS_URL`. "
            "If one was started, it is stuck or can't reach Redis: see its log.",
        )


def _late(seen: Snapshot) -> Checkups:
    if seen.health.oldest_seconds > LATE_SECONDS and not seen.health.write_problem:
        fix = "Raise `RUNCI_WORKERS`, or start another `runci worker`." if seen.health.workers else "Start one."
        yield warn(f"Work has waited {duration(seen.health.oldest_seconds)} for a worker", fix)


def _set_aside(seen: Snapshot) -> Checkups:
    if dead := seen.health.dead:
        yield warn(
            f"{counted(dead, 'event')} kept failing and {'was' if dead == 1 else 'were'} set aside",
            "See why with `runci dead`, mend that, then run `runci dead retry --all`.",
        )


def _quota_checks(check: Callable[[InstallationQuota, float], Checkups]) -> Check:
    return lambda seen: (checkup for usage in seen.quotas for checkup in check(usage, seen.now))


def calls_left(usage: InstallationQuota) -> str:
    return f"{usage.quota.remaining:,} of {usage.quota.limit:,} calls are left"


def _throttled(usage: InstallationQuota, now: float) -> Checkups:
    if usage.blocked_until > now:
        yield warn(
            f"GitHub is throttling {usage.whose}" + ("" if usage.quota.remaining else f": {calls_left(usage)}"),
            f"Work resumes by itself in {duration(usage.blocked_until - now)}. "
            "If this recurs, raise `RUNCI_POLL_SECONDS`, and keep `RUNCI_WRITE_LIMITS` on.",
        )


def _low_quota(usage: InstallationQuota, now: float) -> Checkups:
    if usage.blocked_until <= now and usage.quota.share_left <= SHARES[Priority.COSMETIC].quota_left:
        yield warn(
            f"Quota is running out for {usage.whose}: {calls_left(usage)}",
            f"Commands go first, until it renews in {duration(usage.quota.resets_at - now)}. "
            "If this recurs, raise `RUNCI_POLL_SECONDS`.",
        )


def _writes_spent(usage: InstallationQuota, now: float) -> Checkups:
    if usage.write_wait > LATE_SECONDS or usage.writes_left <= FEW_WRITES:
        left = f"{counted(usage.writes_left, 'write')} left"
        waits = f", and replies, statuses or labels wait up to {duration(usage.write_wait)}" if usage.write_wait else ""
        yield warn(
            f"GitHub's writes for this hour are nearly spent for {usage.whose}: {left}{waits}",
            "If this recurs, turn off `greeting` or `labels.status` in the busiest repository.",
        )


def _all_writes_count(usage: InstallationQuota, now: float) -> Checkups:
    if usage.counts_all_until > now:
        yield warn(
            f"Every write now counts towards GitHub's 500 an hour for {usage.whose}, "
            "since it refused one that wasn't a new comment",
            f"This ends by itself in {duration(usage.counts_all_until - now)}. "
            "Until then, commands and statuses go first, and labels and tables may lag.",
        )


def _probe_checks(of_github: bool, is_rejection: bool) -> Check:
    return lambda seen: (
        probe_failed(failure)
        for failure in seen.failures
        if (failure.system == GITHUB, _is_rejection(failure)) == (of_github, is_rejection)
    )


def _is_rejection(failure: ProbeFailure) -> bool:
    # GitHub answers 404 to the id of an App that doesn't exist.
    return failure.status in (401, 403) or (failure.system, failure.status) == (GITHUB, 404)


_GITHUB_CREDENTIALS = {
    "App": "Check `RUNCI_APP_ID`, and that `RUNCI_APP_KEY` is a current key of that App.",
    "token": "Put a current token in `RUNCI_GITHUB_TOKEN`.",
}
_RESTART = "Restart the bot after changing a setting."


def probe_failed(failure: ProbeFailure) -> Checkup:
    is_rejection = _is_rejection(failure)
    if failure.system != GITHUB:
        what = "rejects the bot's credentials" if is_rejection else "can't be used"
        return fail(
            f"The {TRAITS[failure.system].name} server {failure.name} {what}: {failure.detail}",
            f"{server_fix(failure.system, failure.name, failure.status)} {_RESTART}",
        )
    if is_rejection:
        return fail(
            f"GitHub rejects the credentials of the {failure.name}, so nothing is answered: {failure.detail}",
            f"{_GITHUB_CREDENTIALS[failure.name]} Check `RUNCI_GITHUB_URL` too. {_RESTART}",
        )
    return fail(
        f"GitHub can't be reached, so nothing is answered: {failure.detail}",
        "Check `RUNCI_GITHUB_URL`, the bot's network, and whether GitHub is up. Work then resumes by itself.",
    )


# For each kind of CI server: what to do about a 401, a 403 if that differs, and anything else.
_SERVER_FIXES = {
    "jenkins": {
        401: "Set `{prefix}USER`, and `{prefix}TOKEN` to an API token of that user.",
        403: "Give the bot's account Overall/Read, Job/Read, Job/Build and Job/Cancel.",
        0: "See that Jenkins is up, and that `{prefix}URL` is its own address, with no redirect.",
    },
    "buildkite": {
        401: f"Set `{{prefix}}TOKEN` to an API access token with {', '.join(BUILDKITE_SCOPES)}.",
        0: "See that Buildkite is up, and that `{prefix}URL` is unset or its API's host.",
    },
    "azure": {
        401: "Set `{prefix}TOKEN` to a personal access token with Build: Read & execute.",
        0: "See that Azure is up, and that `{prefix}URL` ends in /ORGANIZATION/PROJECT.",
    },
}


def server_fix(kind: str, name: str, status: int) -> str:
    fixes = _SERVER_FIXES[kind]
    return fixes.get(status, fixes[401 if status == 403 else 0]).format(prefix=server_prefix(kind, name))


def suspended(owner: str, page: str = "") -> Checkup:
    where = f"at {page}" if page else f"in {owner}'s settings on GitHub, under GitHub Apps."
    return fail(
        f"The App's installation on {owner} is suspended, so nothing is answered there", f"Unsuspend it {where}"
    )


def installed_nowhere(page: str = "") -> Checkup:
    return fail("The App is installed nowhere", f"Install it {f'at {page}' if page else 'from its page on GitHub.'}")


def _uninstalled(seen: Snapshot) -> Checkups:
    if seen.halts.is_installed_nowhere:
        yield installed_nowhere()
        return
    for owner, since in seen.halts.uninstalled.items():
        if seen.now < since + LOST_ACCESS_DAYS * DAY:
            yield fail(
                f"The App is no longer installed on {owner}, so nothing is answered there",
                f"Install it again. If that was meant, leave {owner} out of `RUNCI_OWNERS`, "
                f"or wait: this goes after {LOST_ACCESS_DAYS} days.",
            )


def _forbidden(seen: Snapshot) -> Checkups:
    if names := sorted(
        name for name, since in seen.forbidden_since.items() if seen.now < since + LOST_ACCESS_DAYS * DAY
    ):
        yield fail(
            f"GitHub forbids the bot to read {first_few(names, NAMES_SHOWN)}, so commands there may go unanswered",
            f"`runci doctor {names[0]}` gives GitHub's reason, such as a missing permission, single sign-on or an IP "
            f"allow list. This goes when a poll succeeds, which can take an hour, or after {LOST_ACCESS_DAYS} days.",
        )


_WEBHOOK_FIXES = {
    BAD_SIGNATURE: "Give the webhook the secret in `RUNCI_WEBHOOK_SECRET`, and restart the bot if that has changed.",
    413: "Let the proxy pass bodies of up to 25 MB.",
    503: "See that the bot is running, and can reach Redis.",
} | dict.fromkeys((301, 302, 307, 308, 404, 405), f"Set the webhook's URL to {WEBHOOK_ADDRESS}, with no redirect.")
_WEBHOOK_UNREACHABLE = (
    "See that the bot is running, and that GitHub can reach it: DNS, firewall, proxy and certificate."
)


def delivery_outcome(status: int) -> str:
    return f"status {status}" if status else "no answer"


def delivery_fix(status: int, page: str = "") -> str:
    then = f"Then redeliver at {page}" if page else "Then write any comment: this clears once a delivery arrives."
    return f"{_WEBHOOK_FIXES.get(status, _WEBHOOK_UNREACHABLE)} {then}"


def deliveries_fail(status: int, page: str = "") -> Checkup:
    what = "are refused for their signature" if status == BAD_SIGNATURE else "don't arrive"
    cause = f"GitHub's webhooks {what}: its latest delivery got {delivery_outcome(status)}"
    return fail(cause, delivery_fix(status, page))


def _wrong_secret(seen: Snapshot) -> Checkups:
    loss = seen.loss
    if not loss or loss.status != BAD_SIGNATURE or seen.host_now < loss.noticed_at + LATE_WEBHOOK_SECONDS:
        return
    if loss.repo:
        cause = f"GitHub's webhooks are refused for their signature: none has told of what happened in {loss.repo}"
        yield fail(cause, delivery_fix(loss.status))
    else:
        yield deliveries_fail(loss.status)


def _webhook_unreachable(seen: Snapshot) -> Checkups:
    if (loss := seen.loss) and loss.status != BAD_SIGNATURE and loss.last_at >= loss.first_at + FAILING_WEBHOOK_SECONDS:
        yield deliveries_fail(loss.status)


def _mistakes(seen: Snapshot) -> Checkups:
    names = defaultdict(list)  # by mistake, since one in an owner's defaults is in each of its repositories
    for name, mistake in sorted(seen.mistakes.items()):
        names[mistake].append(name)
    for mistake, where in names.items():
        yield fail(
            f"The configuration has mistakes in {first_few(where, NAMES_SHOWN)}: {mistake.removesuffix('.')}",
            "Correct it on the default branch; `runci check-config` lists every mistake. "
            "Until then nothing starts there, and statuses and labels follow the last valid one.",
        )


# The names are the values of a metric's label, with underscores for the spaces.
OWN_CHECKS: dict[str, Check] = {
    "redis writes": lambda seen: _redis(seen.health.write_problem),
    "redis eviction": lambda seen: _redis(seen.health.eviction.problem),
    "no workers": _no_workers,
    "late": _late,
    "set aside": _set_aside,
}
SERVICE_CHECKS: dict[str, Check] = {
    "github unreachable": _probe_checks(of_github=True, is_rejection=False),
    "github credentials": _probe_checks(of_github=True, is_rejection=True),
    "app suspended": lambda seen: map(suspended, seen.halts.suspended),
    "app uninstalled": _uninstalled,
    "repository access": _forbidden,
    "webhook secret": _wrong_secret,
    "webhook unreachable": _webhook_unreachable,
    "ci unreachable": _probe_checks(of_github=False, is_rejection=False),
    "ci credentials": _probe_checks(of_github=False, is_rejection=True),
    "configuration": _mistakes,
    "throttled": _quota_checks(_throttled),
    "low quota": _quota_checks(_low_quota),
    "writes spent": _quota_checks(_writes_spent),
    "all writes count": _quota_checks(_all_writes_count),
}


def run_checks(seen: Snapshot) -> dict[str, list[Checkup]]:
    """Return what each check finds wrong, by its name."""
    return {name: list(check(seen)) for name, check in (OWN_CHECKS | SERVICE_CHECKS).items()}
