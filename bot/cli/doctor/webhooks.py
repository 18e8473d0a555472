"""Check that GitHub's webhooks reach the bot. A webhook's URL is never printed, since a relay's URL is a secret."""

import time
from typing import Any
from urllib.parse import urlsplit

from github.HookDelivery import HookDeliverySummary
from github.Repository import Repository

from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.github.app import permissions
from bot.services.github.app.inspector import Inspector
from bot.services.health import WEBHOOK_ADDRESS, deliveries_fail, delivery_fix, delivery_outcome

RECENT_SECONDS = 24 * 3600


def check_app_hook(github: Inspector, page: str) -> Checkups:
    yield _config(github.app_hook(), page)


def check_app_deliveries(github: Inspector, page: str) -> Checkups:
    yield _deliveries(github.app_deliveries(), f"{page}/advanced")


def check_repository_hook(github: Inspector, repo: Repository) -> Checkups:
    page, hooks = f"{repo.html_url}/settings/hooks", github.hooks(repo.full_name)
    wanted = f"a webhook to {WEBHOOK_ADDRESS}, with the events {', '.join(permissions.NEEDED_EVENTS)}"
    ours = [hook for hook in hooks or () if _leads_to_a_bot(hook.config)]
    if hooks is None:
        yield warn("Only an admin's token can check the webhook", f"See that {page} has {wanted}.")
    elif not ours:
        yield warn("The repository has no webhook for the bot", f"Unless its organization has, add {wanted} at {page}")
    else:
        # Other services' URLs end in /webhook too, so take the hook that lacks the fewest of our events.
        hook = min(ours, key=lambda hook: (len(permissions.missing_events(hook.events)), not hook.active))
        page = f"{page}/{hook.id}"
        yield _config(hook.config, page) if hook.active else fail("The webhook is off", f"Tick Active at {page}")
        for event in permissions.missing_events(hook.events):
            yield fail(f"The webhook doesn't send the event {event}", f"Select it at {page}")
        yield _deliveries(github.hook_deliveries(repo.full_name, hook), page)


def _leads_to_a_bot(config: dict[str, Any]) -> bool:
    return urlsplit(str(config.get("url", ""))).path.endswith("/webhook")


def _config(config: dict[str, Any], page: str) -> Checkup:
    if not config.get("url"):
        return fail("The webhook is off", f"Make it active, with {WEBHOOK_ADDRESS}, at {page}")
    if not config.get("secret"):
        return fail("The webhook has no secret", f"Give it the one in RUNCI_WEBHOOK_SECRET at {page}")
    if not _leads_to_a_bot(config):
        return warn("The webhook's URL doesn't end in /webhook", f"Unless a proxy adds that, correct it at {page}")
    return ok("The webhook is on, and signed")


def _deliveries(attempts: list[HookDeliverySummary], page: str) -> Checkup:
    """Check recent deliveries. `attempts` must have the newest first."""
    # Ignore failed pings: GitHub pings a new webhook at once, before the bot can have its secret.
    attempts = [attempt for attempt in attempts if _arrived(attempt) or attempt.event != "ping"]
    if not attempts:
        return warn("GitHub has delivered nothing lately", "Comment on a pull request, and run this again.")
    arrived, since = {attempt.guid for attempt in attempts if _arrived(attempt)}, time.time() - RECENT_SECONDS
    recent = (attempt for attempt in attempts if attempt.delivered_at and attempt.delivered_at.timestamp() > since)
    lost = [attempt for attempt in recent if attempt.guid not in arrived]
    if not _arrived(attempts[0]):
        return deliveries_fail(attempts[0].status_code or 0, page)
    if lost:
        count, status = len({attempt.guid for attempt in lost}), lost[0].status_code or 0
        text = f"Deliveries work now, but {count} failed in the last day ({delivery_outcome(status)})"
        return warn(text, delivery_fix(status, page))
    return ok("Recent deliveries arrived")


def _arrived(attempt: HookDeliverySummary) -> bool:
    return 200 <= (attempt.status_code or 0) < 300
