"""The remote API, as a client with an API token meets it."""

import secrets
import time
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from urllib.parse import parse_qsl, quote, unquote

from bot.sandbox.github import Repo
from bot.sandbox.jenkins import shapes, tree
from bot.sandbox.jenkins.jobs import Build, Job, Parameters, PlainJob, Project, QueueItem
from bot.sandbox.server import Request, Response, Server, json_response

QUEUE_MEMORY = 300  # seconds for which an item can be read after it leaves the queue


class Jenkins(Server):
    def __init__(self, clock: Callable[[], float] = time.time, prefix: str = "") -> None:
        self.user, self.token = "runci", "11" + secrets.token_hex(16)
        self.aborted_by = "Aborted by {}"  # in the server's language
        self.projects: dict[str, Project] = {}
        self.jobs: dict[str, PlainJob] = {}
        self.queue: dict[int, QueueItem] = {}  # every item there has been
        super().__init__(clock, prefix)

    def project(
        self,
        path: str,
        repo: Repo,
        suffixes: Sequence[str] = ("",),
        parameters: Parameters = False,
        statuses: bool = False,
    ) -> Project:
        with self.lock:
            self.projects[path] = Project(self, path, repo, suffixes, parameters, statuses)
            return self.projects[path]

    def job(self, path: str, repo: Repo, parameters: Mapping[str, str | bool]) -> PlainJob:
        with self.lock:
            self.jobs[path] = PlainJob(self, path, repo, parameters)
            return self.jobs[path]

    def answer(self, request: Request) -> Response:
        if not request.path.startswith(f"{self.prefix}/"):
            return _error(404)
        path = [unquote(part) for part in request.path.removeprefix(self.prefix).split("/") if part]
        credentials = request.headers.get("authorization")
        if credentials not in (None, "Basic " + b64encode(f"{self.user}:{self.token}".encode()).decode()):
            return _error(401)
        if path == ["whoAmI", "api", "json"]:
            # Even the anonymous user counts as authenticated.
            who = {"name": self.user if credentials else "anonymous", "anonymous": not credentials}
            return _api(request, {"_class": "hudson.security.WhoAmI", "authenticated": True, **who})
        if not credentials:
            return _error(403, "Authentication required")
        if path[:1] == ["queue"]:
            return self._queue(request, path[1:])
        return self._folder(request, "", path)

    def _folder(self, request: Request, folder: str, path: list[str]) -> Response:
        """Answer a request under `folder`, which is empty at the top level and otherwise ends with a slash."""
        match path:
            case ["api", "json"]:
                return _api(request, self._listing(folder))
            case ["job", name, *rest] if name in self._children(folder):
                if folder + name in self.jobs:
                    return self._job(request, self.jobs[folder + name], rest)
                project = self.projects.get(folder + name)
                if project:
                    return self._project(request, project, rest)
                return self._folder(request, f"{folder}{name}/", rest)
        return _error(404)

    def _children(self, folder: str) -> list[str]:
        paths = (path for path in (*self.projects, *self.jobs) if path.startswith(folder))
        return sorted({path.removeprefix(folder).split("/")[0] for path in paths})

    def _listing(self, folder: str) -> shapes.Json:
        paths = [folder + name for name in self._children(folder)]
        jobs = [self._item_at(path) for path in paths]
        names = folder.split("/")[:-1]
        url = self.url + "".join(f"/job/{quote(name)}" for name in names) + "/"
        kind = {"_class": shapes.FOLDER, "name": names[-1]} if names else {"_class": "hudson.model.Hudson"}
        return {**kind, "url": url, "jobs": jobs}

    def _item_at(self, path: str) -> shapes.Json:
        if path in self.jobs:
            return shapes.job(self.jobs[path])
        return shapes.project(self.projects[path]) if path in self.projects else self._listing(f"{path}/")

    def _project(self, request: Request, project: Project, path: list[str]) -> Response:
        match path:
            case ["api", "json"]:
                return _api(request, shapes.project(project))
            case ["job", name, *rest] if name in project.jobs:
                return self._job(request, project.jobs[name], rest)
        return _error(404)

    def _job(self, request: Request, job: Job, path: list[str]) -> Response:
        match path:
            case ["api", "json"]:
                return _api(request, shapes.job(job))
            case ["build" | "buildWithParameters" as verb]:
                return self._trigger(request, job, verb) if request.method == "POST" else _error(405)
            case [number, *rest] if number.isdecimal() and 0 < int(number) <= len(job.builds):
                return self._build(request, job.builds[int(number) - 1], rest)
        return _error(404)

    def _trigger(self, request: Request, job: Job, verb: str) -> Response:
        if job.disabled:
            return _error(409, "This job is not buildable")
        if verb == "buildWithParameters" and not job.parameters:
            return _error(400, "This job is not parameterized")
        if verb == "build" and job.parameters and not _arguments(request).get("json"):
            return _error(400, "Nothing is submitted")
        given = _arguments(request) if verb == "buildWithParameters" else {}
        waiting = job.waiting_with(given) is not None
        if not waiting:
            job.requests += 1
        status = 303 if waiting and verb == "buildWithParameters" else 201
        return Response(status, headers={"location": job.trigger(self.user, given).url})

    def _build(self, request: Request, build: Build, path: list[str]) -> Response:
        match path:
            case ["api", "json"]:
                return _api(request, shapes.build(build))
            case ["testReport", "api", "json"] if build.test_report:
                return _api(request, build.test_report)
            case ["consoleText"]:
                log = build.log.encode() if isinstance(build.log, str) else build.log
                chunks = [log] if isinstance(log, bytes) else log()
                return Response(200, chunks, {"content-type": "text/plain;charset=utf-8"})
            case ["stop" | "term" | "kill" as verb]:
                if request.method != "POST":
                    return _error(405)
                if verb != "stop" or not build.catches_stop:
                    build.abort(self.user)
                return Response(302, headers={"location": build.url})
        return _error(404)

    def _queue(self, request: Request, path: list[str]) -> Response:
        match path:
            case ["api", "json"]:
                items = [shapes.queue_item(item) for item in reversed(self.queue.values()) if item.left_at is None]
                return _api(request, {"_class": "hudson.model.Queue", "items": items})
            case ["item", id, "api", "json"] if item := self._item(id):
                return _api(request, shapes.queue_item(item))
            case ["cancelItem"] if request.method != "POST":
                return _error(405)
            case ["cancelItem"] if item := self._item(_arguments(request).get("id", "")):
                if item.left_at is not None:
                    return _error(500, f"Could not cancel run for id {item.id}")
                item.leave()
                return Response(204)
        return _error(404)

    def _item(self, id: str) -> QueueItem | None:
        item = self.queue.get(int(id)) if id.isdecimal() else None
        if item and item.left_at is not None and self.clock() - item.left_at >= QUEUE_MEMORY:
            return None
        return item


def _arguments(request: Request) -> dict[str, str]:
    """Return the arguments from the query and the form, which Jenkins does not tell apart."""
    form = parse_qsl(request.body, keep_blank_values=True) if isinstance(request.body, str) else []
    return dict(form) | request.query


def _api(request: Request, data: shapes.Json) -> Response:
    if "tree" not in request.query:
        return json_response(200, shapes.shallow(data))
    try:
        return json_response(200, tree.prune(data, tree.parse(request.query["tree"])))
    except ValueError as error:
        return _error(500, f"Malformed tree: {error}")


def _error(status: int, message: str = "") -> Response:
    """Return an error as a web page, as Jenkins does even where JSON was asked for."""
    page = f"<html><body><h2>HTTP ERROR {status} {message or HTTPStatus(status).phrase}</h2></body></html>"
    return Response(status, page.encode(), {"content-type": "text/html;charset=utf-8"})
