"""Queues, signs and sends webhooks. As on GitHub, a failed delivery is never repeated."""

import hmac
import json
import threading
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

from bot.sandbox.github.base import Json

DEADLINE = 10


@dataclass
class Delivery:
    event: str
    guid: str
    payload: Json


@dataclass
class Hook:
    url: str
    secret: str
    app: bool
    form: bool
    active: bool = True
    events: tuple[str, ...] = ("*",)  # only for the API to list: every event is sent regardless


@dataclass(frozen=True)
class Attempt:
    event: str
    guid: str
    status: int
    at: int
    id: int = 0
    installation_id: int | None = None
    repository_id: int | None = None


class Webhooks(ABC):
    def __init__(self) -> None:
        self.outbox: list[Delivery] = []
        self.hook: Hook | None = None
        self.attempts: deque[Attempt] = deque(maxlen=20_000)
        self._changed = threading.Condition()
        self._stopped = False

    @abstractmethod
    def now(self) -> int: ...

    def connect(self, webhook_url: str, secret: str, app: bool = False, form: bool = False) -> None:
        self.hook = Hook(webhook_url, secret, app, form)

    def queue(self, delivery: Delivery) -> None:
        with self._changed:
            self.outbox.append(delivery)
            self._changed.notify()

    def deliver(self) -> list[int]:
        """Send the queued webhooks and return their statuses. Any that they cause wait for the next call."""
        return [self.send(delivery) for delivery in self._take()]

    def deliver_in_background(self) -> None:
        threading.Thread(target=self._deliver_forever, daemon=True).start()

    def stop_delivering(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def send(self, delivery: Delivery) -> int:
        """Send one webhook, and return the receiver's status, or 0 if it gave none."""
        status = self._post(delivery)
        self.record_attempt(delivery, status)
        return status

    def record_attempt(self, delivery: Delivery, status: int = 0) -> None:
        """Add to the list of deliveries. By itself, this stands for an attempt that never reached the receiver."""
        where = (delivery.payload.get(name, {}).get("id") for name in ("installation", "repository"))
        with self._changed:
            number = self.attempts[-1].id + 1 if self.attempts else 1
            self.attempts.append(Attempt(delivery.event, delivery.guid, status, self.now(), number, *where))

    def _post(self, delivery: Delivery) -> int:
        hook = self.hook
        if hook is None:
            raise RuntimeError("call connect() before sending webhooks")
        text = json.dumps(delivery.payload, separators=(",", ":"))
        body = (urlencode({"payload": text}) if hook.form else text).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if hook.form else "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
        }
        if hook.secret:
            headers["X-Hub-Signature-256"] = "sha256=" + hmac.digest(hook.secret.encode(), body, "sha256").hex()
        url = urlsplit(hook.url)
        connection = HTTPConnection(url.netloc, timeout=DEADLINE)
        try:
            connection.request("POST", url._replace(scheme="", netloc="").geturl(), body, headers)
            response = connection.getresponse()
            response.read()
            return response.status
        except (OSError, HTTPException):
            return 0
        finally:
            connection.close()

    def _take(self) -> list[Delivery]:
        with self._changed:
            taken = self.outbox[:]
            self.outbox.clear()
        return taken

    def _deliver_forever(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.outbox or self._stopped)
                if self._stopped:
                    return
                delivery = self.outbox.pop(0)
            self.send(delivery)
