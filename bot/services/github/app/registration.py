"""Register a GitHub App from a manifest."""

from urllib.parse import quote

from github.GithubApp import GithubApp

from bot.services.errors import Refused, Unavailable
from bot.services.github.app.permissions import EVENTS, PERMISSIONS, UPDATE_BRANCH
from bot.services.github.oauth import CALLBACK_PATH
from bot.services.github.transport import Answer, Transport, new_github
from bot.settings import site_of


def apps_page(api_url: str, org: str) -> str:
    """Return the URL of the page that lists an organization's Apps or, with no `org`, the signed-in user's."""
    site = site_of(api_url)
    return f"{site}/organizations/{quote(org, safe='')}/settings/apps" if org else f"{site}/settings/apps"


def manifest(name: str, public_url: str, redirect_url: str, may_push: bool) -> dict[str, object]:
    return {
        "name": name,
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        "callback_urls": [public_url + CALLBACK_PATH],
        "public": False,
        "default_permissions": PERMISSIONS | ({UPDATE_BRANCH.permission: UPDATE_BRANCH.level} if may_push else {}),
        "default_events": EVENTS,
    }


def is_api(api_url: str) -> bool:
    """Whether the URL is GitHub's REST API and not its web site. Only the API demands credentials for `/app`."""
    return _call_anonymously(api_url, "GET", "/app").status in (401, 403, 429)


def convert(api_url: str, code: str) -> GithubApp:
    """Exchange a manifest's code for the new App and its credentials, which GitHub gives only once."""
    answer = _call_anonymously(api_url, "POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    if answer.status == 404:
        raise Refused("GitHub doesn't know the code, which works once and for an hour", 404)
    if not all(
        isinstance(answer.json.get(name), kind) for name, kind in (("id", int), ("html_url", str), ("pem", str))
    ):
        raise Unavailable(f"GitHub answered {answer.status}", answer.status)
    return GithubApp(new_github(api_url).requester, dict(answer.headers), answer.json, completed=True)


def _call_anonymously(api_url: str, method: str, path: str) -> Answer:
    """Make a call with no credentials, and return the answer whatever its status."""
    return Transport(api_url).request(method, path, None, None, {})
