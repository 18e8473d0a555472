"""Redis connections. The webhook must answer soon; a worker can afford to wait."""

from redis import Redis
from redis.backoff import ExponentialBackoff, NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.retry import Retry


def impatient(url: str) -> Redis:
    # The one retry replaces a connection that Redis closed; a timeout is not retried.
    retry = Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,))
    return Redis.from_url(url, socket_connect_timeout=0.5, socket_timeout=2, retry=retry)


def patient(url: str) -> Redis:
    return Redis.from_url(
        url, socket_connect_timeout=2, socket_timeout=20, retry=Retry(ExponentialBackoff(1, 0.05), 12)
    )
