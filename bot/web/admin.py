"""The operator's pages, behind the admin token."""

from collections.abc import Callable

from flask import Blueprint, Response
from redis import Redis

from bot.core.model.events import HostTime
from bot.settings import Settings
from bot.web import dashboard, metrics, repo_page
from bot.web.admin_token import require_token
from bot.web.delivery_counter import DeliveryCounter


def pages(settings: Settings, redis: Redis, deliveries: DeliveryCounter, clock: Callable[[], HostTime]) -> Blueprint:
    blueprint = Blueprint("admin", __name__)
    blueprint.before_request(lambda: require_token(settings))

    @blueprint.get("/metrics")
    def show_metrics() -> Response:
        deliveries.flush()
        return metrics.page(redis, settings, clock())

    @blueprint.get("/dashboard")
    def show_dashboard() -> Response:
        return dashboard.page(redis, settings, clock())

    @blueprint.get("/dashboard/<owner>/<name>")
    def show_repo(owner: str, name: str) -> Response:
        return repo_page.page(redis, settings, f"{owner}/{name}", clock())

    return blueprint
