"""The driver for Jenkins multibranch projects, which have a job for each pull request and branch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Target
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.text import code
from bot.services.ci.connection import Connection, connect
from bot.services.ci.driver import Context, ReportFile, Wanted
from bot.services.ci.failed_reads import with_read_error
from bot.services.ci.jenkins import calls, shapes
from bot.services.ci.jenkins.doctor import check_multibranch as check_job
from bot.services.ci.jenkins.shapes import JobJson
from bot.services.errors import NotDiscovered, Refused, ServiceError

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


@dataclass(frozen=True)
class _BranchJob:
    """The Jenkins job that builds this pull request or branch."""

    connection: Connection
    path: str
    json: JobJson
    builds: list[Build]  # oldest first
    queued: list[Build]  # at most one for each set of arguments
    as_asked: set[str]  # the refs of the builds and queue items that have the target's arguments


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    return context.pool.map(lambda job: _with_builds(context, job, facts.pull.head, pushed_at), declared)


def _with_builds(context: Context, job: Job, sha: str, pushed_at: float) -> Job:
    try:
        found = _find(context, job.target)
    except ServiceError as error:
        return with_read_error(job, error)
    own = [build for build in found.builds if build.sha == sha]
    for last in {build.args: build for build in found.builds}.values():
        # A build with no commit has not checked out yet, or failed before it could.
        if not last.sha and (last.result.unfinished or (last.result.bad and (last.started_at or 0) >= pushed_at)):
            own.append(last)
    return replace(job, builds=(*own, *found.queued))


def prepare(context: Context, start: Start) -> Intent:
    found = _find(context, start.job.target)
    # Jenkins would silently drop an undeclared parameter, and build something other than what was asked for.
    if unknown := [name for name, _ in start.job.target.args if name not in found.json.defaults]:
        raise Refused(
            f"the Jenkins job has no parameter {code(unknown[0])}; a Jenkinsfile's count from its first build"
        )
    parameters, last_build = bool(found.json.defaults), found.json.nextBuildNumber - 1
    return start.intent(context.now(), path=found.path, parameters=parameters, last_build=last_build)


def start(context: Context, intent: Intent) -> Build:
    connection = connect(context, intent.target)
    # A job gets its parameters from its first build, so the right endpoint can change at any time.
    for endpoint in sorted(("build", "buildWithParameters"), reverse=intent.details["parameters"]):
        answer = connection.request("POST", f"{intent.details['path']}/{endpoint}", data=intent.target.values)
        if answer.status_code != 400 or intent.target.args:
            break
    return calls.started(connection, answer)


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    target, found = intent.target, _find(context, intent.target)
    if build and build.number:
        listed = next((known for known in found.builds if known.number == build.number), None)
        return listed or _read_build(context, found, target, build.number)
    if build and build.ref:  # the id of its queue item, which the build keeps
        listed = next((known for known in found.builds if known.ref == build.ref), None)
        return listed or _from_queue(context, found, target, build.ref)
    newer = [known for known in found.builds if known.number > intent.details["last_build"]]
    return next((candidate for candidate in newer + found.queued if candidate.ref in found.as_asked), None)


def cancel(context: Context, target: Target, build: Build, force: bool) -> None:
    def reread() -> Build | None:
        return next((known for known in builds(context, target, math.inf) if known.ref == build.ref), None)

    calls.cancel(connect(context, target), build, force, reread, lambda: _find(context, target).path)


def builds(context: Context, target: Target, since: float) -> list[Build]:
    found = _find(context, target, since)
    return found.builds + found.queued


def parts(context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
    return [Job(target, target.name, tuple(builds))]


def log(context: Context, target: Target, build: Build) -> Iterator[bytes]:
    connection, path = _locate(context, target)
    return connection.log(f"{path}/{build.number}/consoleText")


def reports(context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
    return calls.reports(*_locate(context, target), build.number)


def skipped_steps(context: Context, target: Target, build: Build) -> bool:
    """Return false: only the log tells of the stages that Jenkins skipped."""
    return False


def _locate(context: Context, target: Target) -> tuple[Connection, str]:
    found = context.cache.memo(f"jenkins job of {target}", lambda: _find(context, target))
    return found.connection, found.path


def _find(context: Context, target: Target, since: float = math.inf) -> _BranchJob:
    """Read the job with its builds: all of a pull request's, or a branch's latest and all that began after `since`."""
    connection = connect(context, target)
    queue = calls.queue(connection) if target.declared else []  # a job shows only one of its queue items
    path, job = _read_job(connection, target, context.number)
    listed = calls.newest_first(connection, path, job, since if target.branch else 0)
    found: list[Build] = []
    as_asked = set()
    for entry in reversed(list(listed)):
        build = shapes.as_build(entry, target, context.settings.jenkins[target.server].user)
        args = shapes.args_of(entry, target, job)
        earlier = sum(bool(build.sha) and (old.sha, old.args) == (build.sha, args) for old in found)
        found.append(replace(build, attempt=1 + earlier, args=args))
        as_asked |= {build.ref} if shapes.is_as_asked(entry, target, job) else set()
    others = [item for item in queue if item.task.url == job.url]
    own = {item.id: item for item in (*others, *([job.queueItem] if job.queueItem else ()))}.values()
    queued = (replace(shapes.queued_build(item, context.now()), args=shapes.args_of(item, target, job)) for item in own)
    as_asked |= {str(item.id) for item in own if shapes.is_as_asked(item, target, job)}
    waiting = [build for build in queued if all(build.ref != old.ref for old in found)]
    return _BranchJob(connection, path, job, found, waiting, as_asked)


def _read_job(connection: Connection, target: Target, number: int) -> tuple[str, JobJson]:
    project = calls.project_path(target.project)
    # A branch's job is named with its slashes already encoded.
    names = [target.branch.replace("%", "%25").replace("/", "%2F")]
    for name in names if target.branch else [f"PR-{number}{suffix}" for suffix in ("", "-merge", "-head")]:
        path = f"{project}/job/{quote(name, safe='')}"
        if job := connection.get(f"{path}/api/json", JobJson, tree=shapes.JOB):
            return path, job
    if connection.get(f"{project}/api/json", JobJson, tree="name") is None:
        raise Refused(f"Jenkins has no project {code(target.project)}; correct its path in runci.yml", 404)
    what = f"the branch {code(target.branch)}" if target.branch else "this pull request"
    raise NotDiscovered(f"Jenkins has not discovered {what} yet")


def _read_build(context: Context, found: _BranchJob, target: Target, number: int) -> Build:
    listed = calls.read_build(found.connection, found.path, number)
    return shapes.as_build(listed, target, context.settings.jenkins[target.server].user)


def _from_queue(context: Context, found: _BranchJob, target: Target, item: str) -> Build | None:
    queued = calls.read_item(found.connection, item)
    if queued is None:
        return None
    if queued.executable:
        return _read_build(context, found, target, queued.executable.number)
    return Build(item, Result.CANCELLED) if queued.cancelled else shapes.queued_build(queued, context.now())
