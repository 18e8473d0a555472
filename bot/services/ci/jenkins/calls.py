"""The calls that are the same for every kind of Jenkins job."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import quote, urljoin, urlsplit

import requests

from bot.core.model.jobs import Build, Result
from bot.core.triage.reports import jenkins
from bot.services.ci import log_download
from bot.services.ci.connection import Connection
from bot.services.ci.driver import ReportFile
from bot.services.ci.jenkins import shapes
from bot.services.ci.jenkins.shapes import PAGE_SIZE, BuildJson, JobJson, QueuedJson, QueueJson, ReportJson
from bot.services.errors import Refused


def project_path(project: str) -> str:
    return "/".join(f"job/{quote(part, safe='')}" for part in project.split("/"))


def queue(connection: Connection) -> list[QueuedJson]:
    """Return the queue's items. Call this before reading a job's builds, so that an item that starts isn't missed."""
    return (connection.get("queue/api/json", QueueJson, tree=f"items[{shapes.QUEUED}]") or QueueJson()).items


def newest_first(connection: Connection, path: str, job: JobJson, since: float = 0) -> Iterator[BuildJson]:
    """Yield the job's latest builds, and all that began after `since`. A page is read only when it is reached."""
    page, count, lowest = job.builds, 0, job.nextBuildNumber + 1
    while True:
        yield from (build for build in page if build.number < lowest)  # a new build shifts the pages
        if len(page) < PAGE_SIZE or page[-1].timestamp / 1000 < since:
            return
        count, lowest = count + PAGE_SIZE, min(lowest, page[-1].number)
        tree = f"allBuilds[{shapes.BUILD}]{{{count},{count + PAGE_SIZE}}}"
        page = (connection.get(f"{path}/api/json", JobJson, tree=tree) or JobJson()).allBuilds


def read_build(connection: Connection, path: str, number: int) -> BuildJson:
    listed = connection.get(f"{path}/{number}/api/json", BuildJson, tree=shapes.BUILD)
    if listed is None:
        raise Refused("Jenkins has discarded the build", 404)
    return listed


def reports(connection: Connection, path: str, number: int) -> list[ReportFile]:
    """Return the build's test report, if it has one. No count tells of flakes, so it is read even if no test failed."""
    report = f"{path}/{number}/testReport/api/json"
    # Jenkins may have to load the report from disk, which must not count as the server hanging.
    patient = replace(connection, breaker=None, read_seconds=log_download.DEADLINE_SECONDS)
    counts = patient.get(report, ReportJson, tree="failCount")
    if counts is None:
        return []
    download = partial(connection.log, report, params={"tree": jenkins.TREE})
    return [ReportFile("", download, jenkins.read, may_hold_failures=bool(counts.failCount))]


def read_item(connection: Connection, item: str) -> QueuedJson | None:
    """Return a queue item; None once Jenkins has forgotten it, five minutes after it left the queue."""
    return connection.get(f"queue/item/{item}/api/json", QueuedJson, tree=shapes.QUEUED)


def started(connection: Connection, answer: requests.Response) -> Build:
    if answer.status_code == 409:
        raise Refused("the job is disabled in Jenkins; a maintainer must enable it there")
    queued = re.search(r"/queue/item/(\d+)/?$", answer.headers.get("Location", ""))
    # A 303 to a queue item means that it was already waiting. Any other redirect is from a proxy or a login page.
    if not (answer.status_code == 201 or (answer.status_code == 303 and queued)):
        raise connection.failure(answer)
    return Build(queued[1] if queued else "", Result.QUEUED)


def cancel(
    connection: Connection, build: Build, force: bool, reread: Callable[[], Build | None], path: Callable[[], str]
) -> None:
    if not build.number:
        answer = connection.request("POST", "queue/cancelItem", params={"id": build.ref})
        if _is_done(answer):
            return
        if answer.status_code not in (404, 500):  # either may mean that the item has just left the queue
            raise connection.failure(answer)
        build = reread() or Build("", Result.CANCELLED)
        if build.result is Result.QUEUED:
            raise connection.failure(answer)
    if build.result.unfinished:
        answer = connection.request("POST", f"{path()}/{build.number}/{'term' if force else 'stop'}")
        if force and answer.status_code == 404:
            raise Refused("Jenkins can force only a Pipeline to stop; a maintainer must end it on its agent")
        if not _is_done(answer):
            raise connection.failure(answer)


def _is_done(answer: requests.Response) -> bool:
    """Whether a cancel worked. Jenkins answers one with a redirect to a parent page: the build's, or its home page."""
    if answer.status_code not in (302, 303):
        return answer.status_code < 300
    asked, to = urlsplit(answer.url), urlsplit(urljoin(answer.url, answer.headers.get("Location", "")))
    is_login_page = to.query or (to.netloc != asked.netloc and not to.path.strip("/"))
    return not is_login_page and asked.path.startswith(to.path.rstrip("/") + "/")
