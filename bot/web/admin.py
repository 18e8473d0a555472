"""The operator's pages, behind the admin token."""

import hmac
from collections.abc import Callable

from flask import Blueprint, Response, abort, request
from redis import Redis
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.core.model.events import HostTime
from bot.settings import Settings
from bot.web import dashboard, metrics, repo_page
from bot.web.delivery_counter import DeliveryCounter


def pages(settings: Settings, redis: Redis, deliveries: DeliveryCounter, clock: Callable[[], HostTime]) -> Blueprint:
    blueprint = Blueprint("admin", __name__)
    blueprint.before_request(lambda: require_token(settings))

    @blueprint.get("/metrics")
    def show_metrics() -> Response:
        deliveries.flush()
        return metrics.page(redis, clock())

    @blueprint.get("/dashboard")
    def show_dashboard() -> Response:
        return dashboard.page(redis, settings, clock())

    @blueprint.get("/dashboard/<owner>/<name>")
    def show_repo(owner: str, name: str) -> Response:
        return repo_page.page(redis, settings, f"{owner}/{name}", clock())

    return blueprint


def require_token(settings: Settings) -> None:
    if settings.admin_token is None:
        abort(404)
    credentials = request.authorization
    given = (credentials.token if credentials.type == "bearer" else credentials.password) if credentials else None
    if not hmac.compare_digest((given or "").encode(), settings.admin_token.get_secret_value().encode()):
        challenge = WWWAuthenticate("basic", {"realm": "runci"})
        raise Unauthorized("give RUNCI_ADMIN_TOKEN as a Bearer token or as the password", www_authenticate=challenge)
