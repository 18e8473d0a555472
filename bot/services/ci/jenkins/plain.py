"""The driver for plain Jenkins jobs. Pull requests share the job, so only a build's parameters say whose it is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from bot.core.config import placeholders
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Target
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.text import code
from bot.services.ci import parameters
from bot.services.ci.connection import Connection, connect
from bot.services.ci.driver import Context, ReportFile, Wanted, marked
from bot.services.ci.failed_reads import read_once, with_read_error
from bot.services.ci.jenkins import calls, shapes
from bot.services.ci.jenkins.doctor import check_plain as check_job
from bot.services.ci.jenkins.shapes import BuildJson, JobJson, QueuedJson
from bot.services.errors import Refused, ServiceError
from bot.services.github import configs

__all__ = [
    "builds",
    "cancel",
    "check_job",
    "follow",
    "jobs",
    "log",
    "parts",
    "prepare",
    "reports",
    "skipped_steps",
    "start",
]

MARKER = "RUNCI_ID"
MAX_SEARCHED = 300  # how many builds to search for ones that others began; the state keeps ours, and any found


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    return context.pool.map(lambda job: _with_builds(context, job, facts), declared)


def _with_builds(context: Context, job: Job, facts: PullFacts) -> Job:
    try:
        found = read_once(context, f"jenkins {job.target}", lambda: _of_pull(context, job.target))
    except ServiceError as error:
        return with_read_error(job, error)
    own = [build for build in found if build.sha == facts.pull.head]
    counted = (
        replace(build, attempt=1 + sum(old.args == build.args for old in own[:at])) for at, build in enumerate(own)
    )
    return replace(job, builds=tuple(counted), repeats="sha" in _placeholders_used(job.target))


def _placeholders_used(target: Target) -> set[str]:
    return {name for _, template in target.inputs for name in placeholders.named_in(template)}


def _of_pull(context: Context, target: Target) -> list[Build]:
    """Return this pull request's builds, oldest first.

    Anyone can open a pull request on any commit, so a build must name both the pull request and the commit.
    """
    connection, (queue, job) = connect(context, target), _queue_and_job(context, target)
    if not {"pr", "sha"} <= _placeholders_used(target):
        return []
    recent = islice(calls.newest_first(connection, _path(target), job, context.pull().created_at), MAX_SEARCHED)
    not_ours = {name: job.defaults.get(name, "") for name in _set_by_others(context, target)}
    found: dict[str, Build] = {}
    for entry in _oldest_first(recent, queue):
        facts = _read_back(entry.parameters, target)
        is_other_jobs = any(entry.parameters.get(name, default) != default for name, default in not_ours.items())
        if facts and facts["pr"] == str(context.number) and not is_other_jobs:
            build = replace(
                _as_build(context, target, entry), sha=facts["sha"], args=shapes.args_of(entry, target, job)
            )
            found.setdefault(build.ref, build)
    return list(found.values())


def _set_by_others(context: Context, target: Target) -> set[str]:
    """Return the parameters that only other jobs of runci.yml give to the same job in Jenkins."""
    others = (job.target for job in configs.read_repo_config(context.api)[0].declared_jobs)
    sharing = (other for other in others if (other.server, other.project) == (target.server, target.project))
    return {name for other in sharing for name in other.values} - {
        *dict(target.inputs),
        *(arg.name for arg in target.declared),
    }


def _oldest_first(listed: Iterable[BuildJson], queue: list[QueuedJson]) -> list[BuildJson | QueuedJson]:
    return [*reversed(list(listed)), *queue]


def _read_back(values: dict[str, str], target: Target) -> dict[str, str] | None:
    """Return the `pr` and `sha` in a build's parameters; None unless every parameter fits the target's template.

    A partial fit isn't enough, since two of runci.yml's jobs may share one job in Jenkins.
    """
    parts = [placeholders.read_back(template, values.get(name, "")) for name, template in target.inputs]
    return None if None in parts else {name: text for part in parts for name, text in (part or {}).items()}


def prepare(context: Context, start: Start) -> Intent:
    target, job = start.job.target, _read_job(connect(context, start.job.target), start.job.target)
    intent = marked(context, start.intent(context.now()))
    if not (target.branch or _placeholders_used(target) & {"pr", "sha", "branch"}):
        raise Refused(f"its `parameters` don't tell Jenkins what to build; give it {code('{sha}')}")
    if not (target.branch or "sha" in _placeholders_used(target)) and context.pull().from_fork:
        unpinned = "I can't pin this fork's build to the approved commit, so it could take a later push"
        raise Refused(f"{unpinned}; give the job {code('{sha}')} in its `parameters`, and have it check that out")
    # Jenkins would silently drop an undeclared parameter, and then build another commit or other tests.
    if unknown := [name for name in target.values if name not in job.defaults]:
        ignored = f"the Jenkins job declares no parameter {code(unknown[0])}, and would ignore it"
        raise Refused(f"{ignored}; declare it there, or take it out of runci.yml")
    values = target.values | parameters.filled(context, start, dict(target.inputs))
    values |= {MARKER: intent.id} if MARKER in job.defaults else {}
    return replace(
        intent, details={"values": values, "parameters": bool(job.defaults), "last_build": job.nextBuildNumber - 1}
    )


def start(context: Context, intent: Intent) -> Build:
    connection, endpoint = (
        connect(context, intent.target),
        "buildWithParameters" if intent.details["parameters"] else "build",
    )
    answer = connection.request("POST", f"{_path(intent.target)}/{endpoint}", data=intent.details["values"])
    return replace(calls.started(connection, answer), sha=intent.sha)


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    if build and build.number and not build.result.unfinished:
        return build
    if build and (build.number or build.ref):
        found = _reread(context, intent.target, build, intent.details.get("last_build", 0))
    else:  # Search twice, since an item that has left the queue takes a moment to become a build.
        found = _search(context, intent) or _search(context, intent)
    sha, attempt = (build.sha if build else "") or intent.sha, build.attempt if build else intent.attempt
    return found and replace(found, sha=sha, attempt=attempt, args=intent.target.args)


def _reread(context: Context, target: Target, build: Build, after: int = 0) -> Build | None:
    connection, number = connect(context, target), build.number
    if not number and (item := calls.read_item(connection, build.ref)):
        if not item.executable:
            return Build(build.ref, Result.CANCELLED) if item.cancelled else _as_build(context, target, item)
        number = item.executable.number
    if number:
        return _as_build(context, target, calls.read_build(connection, _path(target), number))
    newer = _newer(connection, target, _read_job(connection, target), after)
    return next((_as_build(context, target, entry) for entry in newer if str(entry.queueId) == build.ref), None)


def _search(context: Context, intent: Intent) -> Build | None:
    target, sent = intent.target, intent.details["values"]
    queue, job = _queue_and_job(context, target)
    wanted = {MARKER: sent[MARKER]} if MARKER in sent else sent
    newer = _newer(connect(context, target), target, job, intent.details["last_build"])
    for entry in _oldest_first(newer, queue):
        same_args = MARKER in sent or shapes.is_as_asked(entry, target, job)
        if same_args and all(shapes.could_be(entry, name, value) for name, value in wanted.items()):
            return _as_build(context, target, entry)
    return None


def cancel(context: Context, target: Target, build: Build, force: bool) -> None:
    reread = partial(_reread, context, target, build)
    calls.cancel(connect(context, target), build, force, reread, lambda: _path(target))


def builds(context: Context, target: Target, since: float) -> list[Build]:
    if not target.branch:
        return _of_pull(context, target)
    connection, found = connect(context, target), []
    for entry in calls.newest_first(connection, _path(target), _read_job(connection, target), since):
        parsed = [
            placeholders.read_back(template, entry.parameters.get(name, "")) or {} for name, template in target.inputs
        ]
        facts = {name: text for part in parsed for name, text in part.items()}
        if facts.get("pr", str(context.number)) in (str(context.number), "0"):
            sha = facts.get("sha") or shapes.checked_out(entry, context.api.repo.name)
            build = _as_build(context, target, entry)
            found.append(replace(build, sha=sha or build.sha))
    # This pull request's own builds say nothing of the branch.
    return [
        build for build in reversed(found) if build.sha != context.pull().head or build.sha == context.pull().merge_sha
    ]


def parts(context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
    return [Job(target, target.name, tuple(builds))]


def log(context: Context, target: Target, build: Build) -> Iterator[bytes]:
    return connect(context, target).log(f"{_path(target)}/{build.number}/consoleText")


def reports(context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
    return calls.reports(connect(context, target), _path(target), build.number)


def skipped_steps(context: Context, target: Target, build: Build) -> bool:
    """Return false: only the log tells of the stages that Jenkins skipped."""
    return False


def _path(target: Target) -> str:
    return calls.project_path(target.project)


def _read_job(connection: Connection, target: Target) -> JobJson:
    job = connection.get(f"{_path(target)}/api/json", JobJson, tree=shapes.JOB)
    if job is None:
        raise Refused(f"Jenkins has no job {code(target.project)}; correct its path in runci.yml", 404)
    return job


def _queue_and_job(context: Context, target: Target) -> tuple[list[QueuedJson], JobJson]:
    connection = connect(context, target)
    queue, job = calls.queue(connection), _read_job(connection, target)
    return sorted((item for item in queue if item.task.url == job.url), key=lambda item: item.id), job


def _newer(connection: Connection, target: Target, job: JobJson, than: int) -> Iterator[BuildJson]:
    return takewhile(lambda build: build.number > than, calls.newest_first(connection, _path(target), job))


def _as_build(context: Context, target: Target, listed: BuildJson | QueuedJson) -> Build:
    if isinstance(listed, QueuedJson):
        return shapes.queued_build(listed, context.now())
    return shapes.as_build(listed, target, context.settings.jenkins[target.server].user)
