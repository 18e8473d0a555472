"""What GitHub says of the bot's own set-up. Unlike `Api`, this needs no Redis, which may be what is broken."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

from github import GithubIntegration
from github.GithubApp import GithubApp
from github.Hook import Hook
from github.HookDelivery import HookDeliverySummary
from github.Installation import Installation
from github.PaginatedList import PaginatedList
from github.Repository import Repository

from bot.services.errors import Refused
from bot.services.github import shapes
from bot.services.github.api import parsed
from bot.services.github.app.required_fields import checking
from bot.services.github.client import Client
from bot.services.github.transport import PAGE_SIZE, new_github, route

T = TypeVar("T")


class Inspector:
    """A reader of the bot's set-up. It calls as the installation if given one, or else as the App or the token."""

    def __init__(self, client: Client, installation: int | None = None) -> None:
        self.client, self._installation = client, installation
        self._github = new_github(client.base_url)
        route(self._github.requester, checking(partial(client.call, installation)))

    @property
    def _integration(self) -> GithubIntegration:
        assert self.client.app, "only an App has installations and a webhook of its own"
        return self.client.app.integration

    def token(self) -> tuple[str, set[str] | None]:
        """Return the token's owner and its scopes, which are None for a fine-grained token."""
        user = self._github.get_user()
        scopes = user.complete().raw_headers.get("x-oauth-scopes")
        return user.login, None if scopes is None else set(str(scopes).replace(",", " ").split())

    def app(self) -> GithubApp:
        return self._integration.get_app()

    def installations(self) -> Iterator[Installation]:
        return _all(self._integration.get_installations().get_page)

    def installation_on(self, repo: str) -> Installation | None:
        return _unless_missing(lambda: self._integration.get_repo_installation(*repo.split("/")))

    def app_hook(self) -> dict[str, Any]:
        """Return the webhook's `config`, which is empty if the App has none."""
        read = checking(partial(self.client.call, None))
        return _unless_missing(lambda: read("GET", "/app/hook/config").json) or {}

    def app_deliveries(self) -> list[HookDeliverySummary]:
        deliveries = PaginatedList(HookDeliverySummary, self._integration.requester, "/app/hook/deliveries", None)
        return _unless_missing(lambda: list(deliveries.get_page(0))) or []

    def repositories(self, owner: str) -> list[Repository]:
        """Return those of the owner's repositories that the installation has, or that the token's account works on."""
        path = "/installation/repositories" if self._installation else "/user/repos"
        repos = PaginatedList(Repository, self._github.requester, path, None, list_item="repositories")
        return [repo for repo in _all(repos.get_page) if repo.full_name.casefold().startswith(f"{owner.casefold()}/")]

    def repository(self, repo: str) -> Repository | None:
        return _unless_missing(self._github.get_repo(repo).complete)

    def hooks(self, repo: str) -> list[Hook] | None:
        """Return the repository's webhooks; None unless the account is an admin of the repository."""
        try:
            return list(_all(self._github.get_repo(repo).get_hooks().get_page))
        except Refused:
            return None

    def hook_deliveries(self, repo: str, hook: Hook) -> list[HookDeliverySummary]:
        return list(self._github.get_repo(repo).get_hook_deliveries(hook.id).get_page(0))

    def file(self, repo: str, path: str) -> bytes | None:
        answer = _unless_missing(lambda: self.client.call(self._installation, "GET", f"/repos/{repo}/contents/{path}"))
        return parsed(answer, shapes.File).data if answer else None

    def workflow_state(self, repo: str, file: str) -> str:
        return _unless_missing(lambda: self._github.get_repo(repo).get_workflow(file).state) or "deleted"

    def workflow_paths(self, repo: str) -> list[str]:
        return [workflow.path for workflow in _all(self._github.get_repo(repo).get_workflows().get_page)]

    def required_checks(self, repo: str, branch: str) -> list[str]:
        """Return the checks that a branch's protection and rulesets require, as far as they can be read."""
        read, name, found = partial(self.client.call, self._installation, "GET"), quote(branch, safe=""), list[str]()

        def rules(page: int) -> list[shapes.Rule]:
            paging = {"per_page": PAGE_SIZE, "page": page + 1}
            return parsed(read(f"/repos/{repo}/rules/branches/{name}", paging), list[shapes.Rule])

        with suppress(Refused):
            found += parsed(read(f"/repos/{repo}/branches/{name}"), shapes.Branch).required_checks
        with suppress(Refused):  # as for a private repository on a free plan
            found += [check for rule in _all(rules) for check in rule.required_checks]
        return list(dict.fromkeys(found))

    def sees_team(self, team: str) -> bool:
        org, slug = team.split("/")
        return _unless_missing(self._github.get_organization(org).get_team_by_slug(slug).complete) is not None


def owner_of(installation: Installation) -> str:
    """Return the login of the installation's account; empty for an enterprise, which has none."""
    return str((installation.raw_data.get("account") or {}).get("login", ""))


def _all(get_page: Callable[[int], list[T]]) -> Iterator[T]:
    """Yield every entry. Pages are asked for by number, since iterating would follow the URLs in the answers."""
    for number in count():
        yield from (page := get_page(number))
        if len(page) < PAGE_SIZE:
            return


def _unless_missing(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None
