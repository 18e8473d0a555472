"""The stand-in as a whole: its accounts and repositories, and what happens to every request."""

import hashlib
import itertools
import re
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from urllib.parse import urlencode

from bot.sandbox.github import api_actions, api_apps, api_pulls, api_repos, auth, oauth, shapes
from bot.sandbox.github.actions import Log
from bot.sandbox.github.apps import NEW_APP_PAGE, App
from bot.sandbox.github.base import Account, Json, Refusal, found
from bot.sandbox.github.content_limit import ContentLimit
from bot.sandbox.github.quota import Quotas
from bot.sandbox.github.repos import Repo
from bot.sandbox.github.routing import REPO, Context, Route, match
from bot.sandbox.github.webhooks import Delivery, Webhooks
from bot.sandbox.server import Request, Response, Server, json_response

ROUTES = [*api_apps.routes, *api_repos.routes, *api_pulls.routes, *api_actions.routes]


class GitHub(Server, Webhooks):
    app_id = auth.APP_ID

    def __init__(self, clock: Callable[[], float] = time.time, prefix: str = "", enterprise: bool = False) -> None:
        Webhooks.__init__(self)
        Server.__init__(self, clock, prefix)
        self.enterprise = enterprise
        self.private_mode = False  # Enterprise Server then demands a login even for a public repository
        self.slow_cancel = False
        self.signs_commits = not enterprise  # Enterprise Server does so only if its admin has set that up
        self.content_limit: ContentLimit | None = None
        self.sunset = ""  # announces the end of the API's version
        self.credentials = auth.Credentials()
        self.token = self.credentials.personal
        self.app = App()
        self.oauth = oauth.OAuth(self)
        self.accounts: dict[str, Account] = {}
        self.repos: dict[str, Repo] = {}
        self.old_names: dict[str, Repo] = {}
        self.teams: dict[str, set[str]] = {}
        self.installations: dict[str, int] = {}
        self.installed_at: dict[str, int] = {}
        self.log_links: dict[str, tuple[Log, str, int]] = {}
        self.suspended_at: dict[str, int] = {}
        self._quotas = Quotas(self.now)
        self._ids = itertools.count(10_000_000_001)  # past 32 bits, like the real ones

    def close(self) -> None:
        self.stop_delivering()
        super().close()

    @property
    def app_key(self) -> str:
        with self.lock:
            return auth.app_key()

    def expire_tokens(self) -> None:
        self.credentials.issued.clear()

    def revoke_token(self, revoked: bool = True) -> None:
        """Revoke the personal token, or restore it."""
        self.credentials.is_token_revoked = revoked

    def revoke_app_key(self, revoked: bool = True) -> None:
        """Delete the App's private key, or restore it. Tokens already issued last until `expire_tokens`."""
        self.credentials.is_key_revoked = revoked

    @property
    def quota_remaining(self) -> int:
        """What is left of the most used quota. Setting it sets every quota."""
        with self.lock:
            return self._quotas.lowest()

    @quota_remaining.setter
    def quota_remaining(self, calls: int) -> None:
        with self.lock:
            self._quotas.set_all(calls)

    @property
    def quota_reset(self) -> int:
        return self._quotas.resets_at

    def now(self) -> int:
        return int(self.clock())

    def next_id(self) -> int:
        return next(self._ids)

    def account(self, login: str, type: str = "User") -> Account:
        """Return the account, creating it at its first mention."""
        with self.lock:
            if login.lower() not in self.accounts:
                self.accounts[login.lower()] = Account(
                    self.next_id(), login, "Bot" if login.endswith("[bot]") else type
                )
            return self.accounts[login.lower()]

    def repo(self, name: str) -> Repo:
        with self.lock:
            if name.lower() not in self.repos:
                owner = self.account(name.partition("/")[0], "Organization")
                self.installations.setdefault(owner.login.lower(), self.next_id())
                self.installed_at.setdefault(owner.login.lower(), self.now())
                self.repos[name.lower()] = Repo(self, name)
            return self.repos[name.lower()]

    def rename_user(self, old: str, new: str) -> None:
        """Change a login. The account keeps its id and roles, and anyone can then register the old login."""
        with self.lock:
            self.accounts[new.lower()] = replace(self.accounts.pop(old.lower()), login=new)
            for repo in (repo for repo in self.repos.values() if old.lower() in repo.roles):
                repo.roles[new.lower()] = repo.roles.pop(old.lower())

    def team(self, name: str, logins: Iterable[str]) -> None:
        self.teams[name.lower()] = {self.account(login).login.lower() for login in logins}

    def suspend(self, owner: str, suspended: bool = True) -> None:
        with self.lock:
            (self.app.suspended.add if suspended else self.app.suspended.discard)(owner)
            self.suspended_at[owner] = self.now()
            self._tell_of_installation(owner, "suspend" if suspended else "unsuspend")

    def suspension(self, owner: str) -> str | None:
        """Return since when the owner's installation has been suspended; None if it isn't."""
        return shapes.stamp(self.suspended_at.setdefault(owner, self.now())) if owner in self.app.suspended else None

    def uninstall(self, owner: str) -> None:
        with self.lock:
            self._tell_of_installation(owner, "deleted")
            del self.installations[owner]
            self.credentials.issued = {key: who for key, who in self.credentials.issued.items() if who.owner != owner}

    def install(self, owner: str) -> None:
        """Install the App on an account. The installation gets a new id, even if there was one before."""
        with self.lock:
            self.installations[owner], self.installed_at[owner] = self.next_id(), self.now()
            self._tell_of_installation(owner, "created")

    def deselect(self, repo: Repo) -> None:
        """Take one repository out of the App's installation. Its tokens can still read it while it is public."""
        with self.lock:
            repo.is_selected = False
            removed = {name: shapes.repository(repo)[name] for name in ("id", "name", "full_name", "private")}
            lists: Json = {"repositories_added": [], "repositories_removed": [removed]}
            self._tell_of_installation(repo.owner.lower(), "removed", "installation_repositories", lists)

    def _tell_of_installation(
        self, owner: str, action: str, event: str = "installation", more: Json | None = None
    ) -> None:
        if self.hook and self.hook.app:
            installation = {"id": self.installations[owner], "account": shapes.user(self, owner)}
            payload = {"action": action, "installation": installation} | (more or {})
            self.queue(Delivery(event, str(uuid.uuid4()), payload))

    def emit(self, event: str, repo: Repo, sender: str | None, fields: Callable[[], Json]) -> None:
        """Queue a webhook. `fields` is only called if someone listens, which keeps large set-ups quick."""
        owner = repo.owner.lower()
        reaches_app = owner in self.installations and owner not in self.app.suspended and repo.is_selected
        if self.hook is None or (self.hook.app and not reaches_app):
            return
        payload = fields() | {"repository": shapes.repository(repo), "sender": shapes.user(self, sender or "ghost")}
        if self.hook.app:
            payload["installation"] = {"id": repo.installation_id}
        self.queue(Delivery(event, str(uuid.uuid4()), payload))

    def answer(self, request: Request) -> Response:
        try:
            if request.path.startswith(api_actions.LOG_STORE):
                return api_actions.download(self, request)
            if request.method == "POST" and (page := NEW_APP_PAGE.fullmatch(request.path)):
                return self.app.register(request, page["org"])
            if request.path == oauth.AUTHORIZE:
                return self.oauth.authorize(request)
            if request.method == "POST" and request.path == oauth.ACCESS_TOKEN:
                return self.oauth.access_token(request)
            if not request.path.startswith(self.prefix + "/"):
                raise Refusal(404, "Not Found")
            caller = self.credentials.identify(request.headers.get("authorization"))
            if caller.kind == "anonymous" and self.private_mode:
                raise Refusal(401, "Must authenticate to access this API.")
            if caller.owner and (since := self.suspension(caller.owner)):  # minting a token has other words
                raise Refusal(403, f"This installation owned by {caller.owner} suspended your access at {since}.")
        except Refusal as refusal:
            return json_response(refusal.status, refusal.body)
        response = self._metered(request, caller)
        response.headers |= {"sunset": self.sunset} if self.sunset else {}
        response.headers |= {"x-github-enterprise-version": "3.19.0"} if self.enterprise else {}
        if caller.login == auth.USER_LOGIN and self.credentials.scopes is not None:
            response.headers["x-oauth-scopes"] = self.credentials.scopes
        return response

    def _metered(self, request: Request, caller: auth.Caller) -> Response:
        if caller.kind == "user":
            holder = f"user ID {self.account(caller.login).id}"
        elif caller.owner:
            holder = f"installation ID {self.installations[caller.owner]}"
        else:  # the App's own calls, with a JWT, use no installation's quota and get no rate-limit headers
            return self._dispatch(request, caller)
        if self._quotas.left(holder) <= 0:
            response = json_response(403, self._quotas.refusal(holder).body)
        else:
            response = self._dispatch(request, caller)
            if response.status != 304:
                self._quotas.charge(holder)
        response.headers |= self._quotas.headers(holder)
        return response

    def _dispatch(self, request: Request, caller: auth.Caller) -> Response:
        try:
            route, params = found(match(ROUTES, request.method, self._by_name(request.path.removeprefix(self.prefix))))
            name = f"{params.get('owner')}/{params.get('repo')}".lower()
            _admit(route, caller, params, self.repos.get(name))
            if name in self.old_names and name not in self.repos:
                return self._moved(request, self.old_names[name])
            if request.method != "GET" and name in self.repos and self.repos[name].archived:
                raise Refusal(403, "Repository was archived so is read-only.")
            if isinstance(request.body, str):
                raise Refusal(400, "Problems parsing JSON")
            if self.content_limit and "repo" in params:
                self.content_limit.admit(request.method, request.path, self.clock())
            response = route.handler(Context(self, request, caller, params))
        except Refusal as refusal:
            return json_response(refusal.status, refusal.body)
        if request.method == "GET" and response.status == 200 and isinstance(response.body, bytes):
            token = request.headers.get("authorization", "").partition(" ")[2]  # an ETag is good for one token only
            etag = f'W/"{hashlib.sha256(token.encode() + response.body).hexdigest()}"'
            if request.headers.get("if-none-match", "").removeprefix("W/") == etag.removeprefix("W/"):
                response = Response(304)
            response.headers["etag"] = etag
        return response

    def _by_name(self, path: str) -> str:
        """Rewrite /repositories/ID as /repos/OWNER/NAME. GitHub's redirects use the id; its descriptions omit it."""
        by_id = re.match(r"/repositories/(\d+)", path)
        repos = (repo for repo in self.repos.values() if by_id and repo.id == int(by_id[1]))
        return next((f"/repos/{repo.name}{path[by_id.end() :]}" for repo in repos if by_id), path)

    def _moved(self, request: Request, repo: Repo) -> Response:
        rest = "".join(f"/{part}" for part in request.path.removeprefix(self.prefix).split("/")[4:])
        url = f"{self.url}/repositories/{repo.id}{rest}" + (f"?{urlencode(request.query)}" if request.query else "")
        return json_response(
            301 if request.method == "GET" else 307, {"message": "Moved Permanently", "url": url}, {"location": url}
        )


def _admit(route: Route, caller: auth.Caller, params: dict[str, str], repo: Repo | None) -> None:
    is_public = repo is not None and not (repo.parent or repo).private and route.method == "GET"
    is_public_fork = is_public and repo is not None and repo.parent is not None
    if route.template == api_apps.CONVERSION or (route.template == REPO and is_public and caller.kind != "app"):
        return
    if route.template == REPO and caller.kind == "anonymous":
        raise Refusal(404, "Not Found")
    if caller.kind == "anonymous":
        raise Refusal(401, "Requires authentication")
    if route.template.startswith("/app") or route.template.endswith("/installation"):
        if caller.kind != "app":
            raise Refusal(401, "A JSON web token could not be decoded")
    elif caller.kind == "app":
        raise Refusal(401, "Bad credentials")
    elif caller.kind == "installation" and route.template != "/installation/repositories":
        owner = params.get("owner") or params.get("org")
        if owner is None:
            raise Refusal(403, "Resource not accessible by integration")
        if (owner.lower() != caller.owner or (repo and not repo.is_selected)) and not is_public_fork:
            raise Refusal(404, "Not Found")
