"""The Flask application."""

import os
import time
from collections.abc import Callable

import structlog
from flask import Flask
from flask.typing import ResponseReturnValue
from redis import RedisError
from werkzeug.exceptions import HTTPException

from bot.logs import configure_logs
from bot.settings import Settings, load_settings
from bot.store import connect, liveness
from bot.store.queue import open_queue
from bot.web import webhook

log = structlog.get_logger()


def create_app(settings: Settings, supervised: bool = False, clock: Callable[[], float] = time.time) -> Flask:
    assert settings.redis_url, "the command line checks this"
    redis = connect.impatient(settings.redis_url.get_secret_value())
    queue = open_queue(redis)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = webhook.MAX_BYTES

    @app.post("/webhook")
    def receive() -> ResponseReturnValue:
        return webhook.receive(settings, queue, clock())

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok"}

    @app.get("/readyz")
    def readyz() -> ResponseReturnValue:
        if not liveness.live_workers(redis, clock()) and supervised:
            return {"error": "no worker is up"}, 503
        return {"status": "ready"}

    @app.errorhandler(RedisError)
    def redis_is_away(error: RedisError) -> ResponseReturnValue:
        log.warning("redis is away", error=str(error))
        return {"error": "Redis is not answering"}, 503

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
        return {"error": error.description}, error.code or 500, headers

    return app


def app_from_environment() -> Flask:
    settings = load_settings()
    configure_logs(settings)
    return create_app(settings, supervised=os.environ.get("RUNCI_SUPERVISED") == "1")
