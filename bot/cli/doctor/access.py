"""Check the GitHub credentials and their permissions."""

from github.GithubApp import GithubApp
from github.Installation import Installation

from bot.cli.doctor.webhooks import check_app_deliveries, check_app_hook
from bot.core.text import duration
from bot.services import health
from bot.services.checkup import Checkups, attempt, fail, ok, warn
from bot.services.errors import Refused, Unavailable
from bot.services.github import probing
from bot.services.github.app import permissions
from bot.services.github.app.inspector import Inspector, owner_of
from bot.services.github.app.registration import apps_page
from bot.settings import Settings


def check_access(settings: Settings, github: Inspector) -> Checkups:
    try:
        yield from _app(settings, github) if settings.app_id else _token(github)
    except (Refused, Unavailable) as error:
        yield health.probe_failed(probing.failure(settings, error))
    if abs(offset := github.client.clock.offset) > 30:
        text = f"This machine's clock is {duration(abs(offset))} {'behind' if offset > 0 else 'ahead of'} GitHub's"
        yield warn(text, "The bot goes by GitHub's, but its log doesn't. Turn on time synchronization (NTP).")
    if sunset := github.client.sunset:
        yield warn(f"GitHub will retire the version of its API that runci uses, on {sunset}", "Upgrade runci by then.")


def _token(github: Inspector) -> Checkups:
    login, scopes = github.token()
    yield ok(f"The token is {login}'s")
    if scopes is None:
        wanted = ", ".join(f"{need.title} ({need.level})" for need in permissions.NEEDS)
        yield warn("GitHub doesn't tell a fine-grained token's permissions", f"See that it has {wanted}.")
        return
    fix = "Add that scope to the token, in the account's developer settings."
    if "repo" in scopes:
        yield ok("The token has the scope repo")
    else:
        yield fail("The token lacks the scope repo", fix)
    if not scopes & {"read:org", "write:org", "admin:org"}:
        yield warn("The token lacks the scope read:org, which allow.teams needs", fix)


def _app(settings: Settings, github: Inspector) -> Checkups:
    app = github.app()
    yield ok(f"The key is that of the App {app.slug}")
    owner = app.raw_data["owner"]  # the owner may be an enterprise, which has no type
    page = f"{apps_page(settings.github_url, owner['login'] if owner.get('type') == 'Organization' else '')}/{app.slug}"
    unmet, missing_events = permissions.missing_permissions(app.permissions), permissions.missing_events(app.events)
    for need in unmet:
        text = f"The App lacks {need.permission}: {need.level}, to {need.purpose}"
        yield fail(text, f"Give it {need.level} access to {need.title} at {page}/permissions")
    for event in missing_events:
        yield fail(f"The App doesn't get the event {event}", f"Subscribe to it at {page}/permissions")
    if not permissions.gets_merge_queue_events(app.permissions, app.events):
        yield warn(
            "The App lacks merge_queues: read or the event merge_group, so only runs tell it of a merge queue",
            f"If you use one, give it read access to Merge queues and subscribe to Merge group at {page}/permissions",
        )
    elif not unmet and not missing_events:
        absent = ", ".join(event for event in permissions.EVENTS if event not in app.events)
        events = f"every event but the optional: {absent}" if absent else f"all {len(permissions.EVENTS)} events"
        yield ok(f"The App has all {len(permissions.PERMISSIONS)} permissions and {events}")
    if _may_push(app):
        yield ok("The App has the optional contents: write, for `update branch`")
    else:
        yield ok(
            f"`update branch` only gives git commands. To have it merge, add contents: write at {page}/permissions"
        )
    yield from attempt("the installations", _installations(settings, github, app))
    yield from attempt("the webhook", check_app_hook(github, page))
    yield from attempt("the deliveries", check_app_deliveries(github, page))


def _installations(settings: Settings, github: Inspector, app: GithubApp) -> Checkups:
    installations = list(github.installations())
    if not installations:
        yield health.installed_nowhere(f"{app.html_url}/installations/new")
    for installation in installations:
        owner, page = owner_of(installation), installation.html_url
        if not settings.serves(f"{owner}/"):
            yield warn(f"The installation on {owner} is ignored", f"To serve it, add {owner} to RUNCI_OWNERS.")
        elif installation.suspended_at:
            yield health.suspended(owner.lower(), page)
        elif lacking := _unaccepted(app, installation):
            yield fail(f"The installation on {owner} lacks {', '.join(lacking)}", f"Accept the App's request at {page}")
        elif permissions.gets_merge_queue_events(app.permissions, app.events) > permissions.gets_merge_queue_events(
            installation.permissions, installation.events
        ):
            yield warn(f"The installation on {owner} lacks merge_queues: read", f"Accept the App's request at {page}")
        elif _may_push(app) and not _may_push(installation):
            text = f"The installation on {owner} lacks contents: write, to {permissions.UPDATE_BRANCH.purpose}"
            yield warn(text, f"Accept the App's request at {page}")
        else:
            yield ok(f"The App is installed on {owner}")


def _may_push(holder: GithubApp | Installation) -> bool:
    return permissions.is_granted(permissions.UPDATE_BRANCH, holder.permissions)


def _unaccepted(app: GithubApp, installation: Installation) -> list[str]:
    """Return the permissions and events that the App asks for and this installation hasn't accepted."""
    has_members = (installation.raw_data.get("account") or {}).get("type") == "Organization"
    lacking = [
        f"{need.permission}: {need.level}"
        for need in permissions.missing_permissions(installation.permissions)
        if need not in permissions.missing_permissions(app.permissions)
        and (has_members or need.permission != "members")
    ]
    return lacking + [
        f"the event {event}" for event in permissions.missing_events(installation.events) if event in app.events
    ]
