"""Whether GitHub's webhooks get through.

Anyone can send a bad signature, so a refusal alone proves nothing. A `Loss` always rests on what GitHub's API says.
"""

from dataclasses import dataclass, replace

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import formats, keys

BAD_SIGNATURE = 401
SLACK_SECONDS = 20  # the web server stores only one refusal in a few seconds, and its clock may differ from GitHub's

_LOSS = "webhook"
# Several web servers may store a time, in any order. One in the future is from before the clock stepped back.
_KEEP_LATEST = """
local stored, at, now = tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or 0, tonumber(ARGV[2]), tonumber(ARGV[3])
if at > stored or stored > now + 60 then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end
"""


@dataclass(frozen=True)
class Loss:
    """A run of deliveries that all failed. Its times are the host's."""

    status: int  # our answer to the last of them; 0 if GitHub got none
    first_at: float
    last_at: float
    noticed_at: float
    repo: str = ""  # with a token, which lists no deliveries: where something happened that no webhook told of


@dataclass(frozen=True)
class WebhookHealth:
    signed_at: float  # when a delivery last had a good signature, as far as the web servers have stored that
    refused_at: float  # when a request last had a bad one
    loss: Loss | None  # None once a delivery has arrived since


def read(redis: Redis) -> WebhookHealth:
    signed, refused, stored = redis.hmget(keys.PROBLEMS, ["signed_at", "refused_at", _LOSS])
    signed_at, loss = float(signed or 0), formats.load_if_readable(Loss, stored)
    is_current = loss and signed_at < loss.last_at + 1  # GitHub's times have whole seconds
    return WebhookHealth(signed_at, float(refused or 0), loss if is_current else None)


def note_times(redis: Redis, signed_at: float, refused_at: float, now: HostTime) -> None:
    for name, at in (("signed_at", signed_at), ("refused_at", refused_at)):
        if at:
            redis.eval(_KEEP_LATEST, 1, keys.PROBLEMS, name, at, now)


def note_loss(redis: Redis, loss: Loss) -> None:
    """Store the loss, as part of the one before it if no delivery has arrived in between."""
    if before := read(redis).loss:
        last_at = max(before.last_at, loss.last_at)
        loss = replace(loss, first_at=before.first_at, last_at=last_at, noticed_at=before.noticed_at)
    if loss != before:
        redis.hset(keys.PROBLEMS, _LOSS, formats.dump(loss))


def end_loss(redis: Redis) -> None:
    redis.hdel(keys.PROBLEMS, _LOSS)


def note_missed(redis: Redis, repo: str, happened_at: HostTime, now: HostTime) -> None:
    """Note that no webhook told of an event. That is a loss if, since then, every request had a bad signature."""
    health = read(redis)
    if health.signed_at < happened_at + 1 and health.refused_at >= happened_at - SLACK_SECONDS:
        note_loss(redis, Loss(BAD_SIGNATURE, happened_at, happened_at, now, repo))
