"""REST: the App, its installations, and webhooks with their deliveries."""

import secrets

from bot.sandbox.github import auth, shapes
from bot.sandbox.github.apps import SIGNED_IN
from bot.sandbox.github.base import Json, Refusal, found
from bot.sandbox.github.routing import REPO, Context, Routes
from bot.sandbox.github.webhooks import Attempt, Hook
from bot.sandbox.server import Response, json_response

routes = Routes()
CONVERSION = "/app-manifests/{code}/conversions"
HOOK_ID = 1
TOKEN_DOCS = "https://docs.github.com/rest/reference/apps#create-an-installation-access-token-for-an-app"


def _app(c: Context) -> Json:
    app = c.gh.app
    return {
        "id": auth.APP_ID,
        "slug": auth.APP_SLUG,
        "name": auth.APP_SLUG,
        "owner": shapes.user(c.gh, c.gh.account(app.owner, "User" if app.owner == SIGNED_IN else "Organization").login),
        "html_url": f"{c.gh.origin}/{'github-apps' if c.gh.enterprise else 'apps'}/{auth.APP_SLUG}",
        "permissions": app.asks.permissions,
        "events": app.asks.events,
    }


def _installation(c: Context, owner: str) -> Json:
    id, grant = found(c.gh.installations.get(owner)), c.gh.app.behind.get(owner, c.gh.app.asks)
    kind = c.gh.account(owner).type
    organization = kind == "Organization"
    return {
        "id": id,
        "account": shapes.user(c.gh, owner),
        "target_type": kind,
        "html_url": f"{c.gh.origin}{f'/organizations/{owner}' if organization else ''}/settings/installations/{id}",
        "permissions": {name: level for name, level in grant.permissions.items() if organization or name != "members"},
        "events": grant.events,
        "created_at": shapes.stamp(c.gh.installed_at[owner]),
        "suspended_at": c.gh.suspension(owner),
        "suspended_by": shapes.user(c.gh, SIGNED_IN) if owner in c.gh.app.suspended else None,
    }


def _config(hook: Hook) -> Json:
    secret = {"secret": "********"} if hook.secret else {}
    return {"url": hook.url, "content_type": "form" if hook.form else "json", "insecure_ssl": "0", **secret}


def _attempt(attempt: Attempt) -> Json:
    status = attempt.status
    return {
        "id": attempt.id,
        "guid": attempt.guid,
        "installation_id": attempt.installation_id,
        "repository_id": attempt.repository_id,
        "event": attempt.event,
        "delivered_at": shapes.stamp(attempt.at),
        "status_code": status,
        "status": "OK"
        if 200 <= status < 300
        else f"Invalid HTTP Response: {status}"
        if status
        else "failed to connect",
    }


def _repository_hooks(c: Context) -> list[Hook]:
    if c.repo.roles.get(c.caller.login) != "admin":
        raise Refusal(404, "Not Found")
    return [c.gh.hook] if c.gh.hook and not c.gh.hook.app else []


@routes.on("POST", CONVERSION)
def convert_manifest(c: Context) -> Response:
    manifest, secret = found(c.gh.app.manifests.pop(c.params["code"], None)), secrets.token_hex(20)
    c.gh.connect(manifest["hook_attributes"]["url"], secret, app=True)
    credentials = {"pem": auth.app_key(), "webhook_secret": secret, "client_secret": c.gh.app.client_secret}
    credentials["client_id"] = c.gh.app.client_id
    return json_response(201, _app(c) | credentials)


@routes.on("GET", "/app")
def get_app(c: Context) -> Response:
    return json_response(200, _app(c))


@routes.on("GET", "/app/installations")
def list_installations(c: Context) -> Response:
    return c.page(list(c.gh.installations), lambda owner: _installation(c, owner))


@routes.on("GET", REPO + "/installation")
def get_installation(c: Context) -> Response:
    return json_response(200, _installation(c, found(c.repo if c.repo.is_selected else None).owner.lower()))


@routes.on("POST", "/app/installations/{installation_id}/access_tokens")
def create_token(c: Context) -> Response:
    owner = found({id: owner for owner, id in c.gh.installations.items()}.get(c.number("installation_id")))
    if owner in c.gh.app.suspended:
        raise Refusal(403, "This installation has been suspended", docs=TOKEN_DOCS)
    token, expires_at = c.gh.credentials.issue(owner)
    return json_response(201, {"token": token, "expires_at": shapes.stamp(expires_at), "repository_selection": "all"})


@routes.on("GET", "/app/hook/config")
def get_hook_config(c: Context) -> Response:
    return json_response(200, _config(found(c.gh.hook if c.gh.hook and c.gh.hook.app else None)))


@routes.on("GET", REPO + "/hooks")
def list_hooks(c: Context) -> Response:
    return c.page(
        _repository_hooks(c),
        lambda hook: {"id": HOOK_ID, "active": hook.active, "events": hook.events, "config": _config(hook)},
    )


@routes.on("GET", "/app/hook/deliveries")
@routes.on("GET", REPO + "/hooks/{hook_id}/deliveries")
def list_deliveries(c: Context) -> Response:
    """List the deliveries, newest first. GitHub pages this list by a cursor, and not by number."""
    if "hook_id" in c.params:
        found(_repository_hooks(c) or None)
    size, after = c.page_size, c.query.get("cursor", "").removeprefix("v1_")
    older = [attempt for attempt in reversed(c.gh.attempts.copy()) if not after or attempt.id < int(after)]
    link = f"{c.gh.origin}{c.request.path}?per_page={size}&cursor=v1_{older[size - 1].id}" if older[size:] else ""
    return json_response(200, list(map(_attempt, older[:size])), {"link": f'<{link}>; rel="next"'} if link else None)
