"""The addresses of the front page and of the pages under `/r/`."""

import re
from collections.abc import Callable

from flask import Blueprint, Response, abort, redirect, request
from flask.typing import ResponseReturnValue
from redis import Redis

from bot.core.model.events import HostTime
from bot.settings import Settings
from bot.store.clock import github_time
from bot.web.access import Access
from bot.web.pages import one_test, pull, repository, tests
from bot.web.pages.view import View
from bot.web.rendering import render, root

_REPO = "/r/<owner>/<name>"


def pages(settings: Settings, redis: Redis, clock: Callable[[], HostTime]) -> Blueprint:
    blueprint, access = Blueprint("pages", __name__), Access(settings, redis, clock)

    def view(owner: str, name: str) -> View:
        viewer, now = access.viewer(f"{owner}/{name}"), clock()
        return View(settings, redis, viewer, now, github_time(redis, now))

    @blueprint.get("/")
    def show_front() -> Response:
        return render("front.html", settings, 0, is_public=settings.public_url, has_dashboard=settings.admin_token)

    @blueprint.get("/r")
    def find_repository() -> ResponseReturnValue:
        typed = request.args.get("repo", "").strip().removeprefix(f"{settings.github_site}/").strip("/")
        if typed and not re.fullmatch(r"[\w-]+/[\w.-]+(/pull/\d+)?", typed, re.ASCII):
            abort(400, "Give the repository as owner/name, such as acme/widget.")
        return redirect(f"{root()}r/{typed}" if typed else root())

    @blueprint.get(_REPO)
    def show_repository(owner: str, name: str) -> Response:
        return repository.page(view(owner, name))

    @blueprint.get(f"{_REPO}/pull/<int(min=1):number>")
    def show_pull(owner: str, name: str, number: int) -> Response:
        return pull.page(view(owner, name), number)

    @blueprint.get(f"{_REPO}/tests")
    def show_tests(owner: str, name: str) -> Response:
        return tests.page(view(owner, name))

    @blueprint.get(f"{_REPO}/tests.json")
    def show_tests_as_json(owner: str, name: str) -> Response:
        return tests.as_json(view(owner, name))

    @blueprint.get(f"{_REPO}/tests/<test_id>")
    def show_test(owner: str, name: str, test_id: str) -> Response:
        return one_test.page(view(owner, name), test_id)

    return blueprint
