"""Ask GitHub who can read a repository. It is named by its id, since its name may have passed to another."""

from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

from pydantic import BaseModel
from redis import Redis

from bot.core.model.events import Repo
from bot.services.errors import Halted, Refused, Unavailable
from bot.services.github.api import parsed
from bot.services.github.client import Client
from bot.services.github.quota import QuotaMeter
from bot.services.github.transport import Answer, Transport
from bot.store.cache.access_checks import Finding
from bot.store.keys import Subject
from bot.store.limits.rate_limits import Limits
from bot.store.limits.shares import CallKind, Priority

_GONE = (404, 410, 451)


class Account(BaseModel):
    id: int
    login: str


class _Repository(BaseModel):
    full_name: str
    private: bool
    visibility: str = "public"  # old versions of Enterprise Server leave it out


class _Permission(BaseModel):
    permission: str  # GitHub maps `triage`, `maintain` and custom roles to read, write or admin here
    user: Account | None = None


@dataclass(frozen=True)
class Visibility:
    """Each method takes the last finding, for its ETag, and raises `ServiceError` if GitHub can't be asked."""

    client: Client
    redis: Redis

    def of_repo(self, repo: Repo, last: Finding) -> Finding:
        if (answer := self._get(repo, "", last.etag)) is None:
            return Finding()
        found = last
        if answer.status != 304:
            shown = parsed(answer, _Repository)
            is_private = shown.private or shown.visibility != "public"
            found = Finding(False, shown.full_name, is_private, answer.headers.get("etag", ""))
        if found.is_private:
            return found
        if self.client.app and not self._is_installed(found.name):
            return Finding()
        is_enterprise = self.client.base_url.endswith("/api/v3") or "x-github-enterprise-version" in answer.headers
        return replace(found, can_read=not is_enterprise or self._needs_no_login(repo))

    def of_user(self, repo: Repo, user: Account, last: Finding) -> Finding:
        if (answer := self._get(repo, f"/collaborators/{quote(user.login, safe='')}/permission", last.etag)) is None:
            return Finding()
        if answer.status == 304:
            return last
        found = parsed(answer, _Permission)
        is_same_user = found.user is not None and found.user.id == user.id  # a login can pass to someone else
        can_read = is_same_user and found.permission in ("read", "write", "admin")
        return Finding(can_read, etag=answer.headers.get("etag", ""))

    def _get(self, repo: Repo, path: str, etag: str) -> Answer | None:
        """Read at the lowest priority, so that commands come first. Return None if it is gone, or out of our reach."""
        meter = QuotaMeter(Limits(self.redis, repo.installation or 0, False, Subject(repo.id, 0)), self.client.clock)
        call = partial(self.client.call, repo.installation, "GET", f"/repositories/{repo.id}{path}", etag=etag)
        try:
            return meter.metered(Priority.STRANGER, CallKind.READ, call)
        except Halted:
            return None
        except Refused as refusal:
            if refusal.status in _GONE:
                return None
            raise
        finally:
            meter.save()

    def _is_installed(self, name: str) -> bool:
        """Ask as the App, which costs no quota. An installation's token reads any public repository, its own or not."""
        try:
            self.client.call(None, "GET", f"/repos/{name}/installation")
        except Refused as refusal:
            if refusal.status in _GONE:
                return False
            raise
        return True

    def _needs_no_login(self, repo: Repo) -> bool:
        """Read with no credentials, since in Enterprise Server's private mode a "public" repository needs a login."""
        answer = Transport(self.client.base_url).request("GET", f"/repositories/{repo.id}", None, None, {})
        if answer.status >= 500:
            raise Unavailable(f"GitHub answered {answer.status}", answer.status)
        return answer.status == 200 and answer.json.get("id") == repo.id  # a proxy's login page can be a 200 too
