"""The baseline for intake: check the signature, and give rq a few fields."""

import hmac
import os

from flask import Flask, abort, request
from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer

SECRET = os.environ["RUNCI_WEBHOOK_SECRET"].encode()

app = Flask(__name__)
queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]), serializer=JSONSerializer)


@app.post("/webhook")
def receive():
    digest = hmac.digest(SECRET, request.get_data(), "sha256").hex()
    if not hmac.compare_digest(request.headers.get("X-Hub-Signature-256", ""), f"sha256={digest}"):
        abort(401)
    payload = request.get_json()
    repo, number, comment = payload["repository"]["full_name"], payload["issue"]["number"], payload["comment"]
    queue.enqueue("tasks.command", comment["id"], repo, number, comment["user"]["login"], comment["body"])
    return {"status": "stored"}, 202
