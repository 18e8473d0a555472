"""The Flask application."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue
from redis import RedisError
from redis import TimeoutError as RedisTimeout
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from bot.core.model.events import HostTime
from bot.logging_setup import configure_logs
from bot.settings import Settings, load_settings
from bot.store.clock import system_time
from bot.store.queue import liveness
from bot.store.queue.scheduler import open_queue
from bot.store.records import read_only
from bot.store.redis import connect, troubleshooting
from bot.store.redis.eviction import exit_if_it_may_evict
from bot.web import admin, errors, sign_in, webhook
from bot.web.delivery_counter import DeliveryCounter
from bot.web.pages import routes

HUNG_SECONDS = 1
_REFUSALS = {400: "malformed", 401: "bad_signature", 413: "too_large", 503: "unavailable"}

log = structlog.get_logger()


def create_app(settings: Settings, supervised: bool = False, clock: Callable[[], HostTime] = system_time) -> Flask:
    assert settings.redis_url, "the command line checks this"
    redis = connect.for_web(settings.redis_url.get_secret_value())
    queue = open_queue(redis)
    deliveries = DeliveryCounter(redis, clock)
    with suppress(RedisError):  # each worker does the same when it starts
        read_only.sync_all(redis, settings, clock())
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = webhook.MAX_BYTES
    app.url_map.strict_slashes = False

    hung_at = float("-inf")

    @app.before_request
    def refuse_while_redis_hangs() -> None:
        # After Redis has timed out, refuse at once for a while, or each queued request would wait out its own timeout.
        if request.endpoint != "healthz" and time.monotonic() < hung_at + HUNG_SECONDS:
            abort(503, _cause_to_show(troubleshooting.UNREACHABLE.cause))

    @app.post("/webhook")
    def receive() -> ResponseReturnValue:
        outcome = webhook.receive(settings, queue, clock())
        deliveries.count(outcome)
        if outcome == "stored":
            deliveries.flush_now_and_then(clock())
        return {"status": outcome}, 202 if outcome == "stored" else 200

    @app.after_request
    def count_refusals(response: Response) -> Response:
        if request.endpoint == "receive" and (outcome := _REFUSALS.get(response.status_code)):
            deliveries.count(outcome)
        return response

    if settings.log_level == "debug":
        app.after_request(_log_request)

    app.register_blueprint(admin.pages(settings, redis, deliveries, clock))
    app.register_blueprint(sign_in.routes(settings, redis, clock))
    app.register_blueprint(routes.pages(settings, redis, clock))

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok"}

    @app.get("/readyz")
    def readyz() -> ResponseReturnValue:
        troubleshooting.try_a_write(redis)
        if not liveness.live_workers(redis, clock()) and supervised:
            return {"error": "no worker is up"}, 503
        return {"status": "ready"}

    @app.errorhandler(RedisError)
    def redis_failed(error: RedisError) -> ResponseReturnValue:
        nonlocal hung_at
        if isinstance(error, RedisTimeout):
            hung_at = time.monotonic()
        problem = troubleshooting.report(error, settings)
        return refused(ServiceUnavailable(_cause_to_show(problem.cause)))

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return errors.response(error, settings)

    return app


def _cause_to_show(cause: str) -> str:
    """What is wrong with Redis is the operator's business, and not that of a contributor's page."""
    is_public = request.blueprint in ("pages", "sign_in")
    return "The bot can't read its records just now. Try again in a minute." if is_public else cause


def _log_request(response: Response) -> Response:
    """Log the request, leaving out the query, the body and most headers, since they may hold secrets."""
    log.debug(
        "request",
        method=request.method,
        path=request.path[:200],
        status=response.status_code,
        answer=response.get_json(silent=True),
        github_event=request.headers.get("X-GitHub-Event", "")[:64],
        delivery=request.headers.get("X-GitHub-Delivery", "")[:64],
    )
    return response


def app_from_environment() -> Flask:
    settings = load_settings()
    configure_logs(settings)
    assert settings.redis_url, "the command line checks this"
    with suppress(RedisError), connect.for_web(settings.redis_url.get_secret_value()) as redis:
        exit_if_it_may_evict(redis)
    return create_app(settings, supervised=os.environ.get("RUNCI_SUPERVISED") == "1")
