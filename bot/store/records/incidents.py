"""A repository's incidents. Any visit may see one begin, so each change is a transaction."""

from collections.abc import Callable, Sequence

from redis import Redis
from redis.client import Pipeline

from bot.core.incidents.incident import Incident, state_of
from bot.core.model.events import HostTime
from bot.store import formats, keys
from bot.store.keys import Subject


def read(redis: Redis, repo_id: int) -> list[Incident]:
    """Return the incidents, oldest first."""
    stored = formats.load_all(Incident, redis.hvals(keys.incidents(repo_id)))
    return sorted(stored, key=lambda incident: (incident.opened_at, incident.id))


def update(
    redis: Redis, repo_id: int, change: Callable[[list[Incident]], Sequence[Incident]], now: HostTime
) -> list[Incident]:
    """Apply a change, and return the incidents. If it matters to pull requests, the repository becomes due."""
    name = keys.incidents(repo_id)

    def apply(pipeline: Pipeline) -> None:
        old = read(pipeline, repo_id)
        # Outsiders can stage an outage, so a broken base is the last to go.
        ranked = sorted(change(old), key=lambda each: (each.is_open, bool(each.base), each.last_failed_at))
        kept = {incident.id: incident for incident in ranked[-keys.INCIDENTS_LIMIT :]}
        new = sorted(kept.values(), key=lambda incident: (incident.opened_at, incident.id))
        if new != old:
            pipeline.multi()
            for incident in (incident for incident in old if incident.id not in kept):
                pipeline.hdel(name, incident.id)
            for incident in (incident for incident in new if incident not in old):
                pipeline.hset(name, incident.id, formats.dump(incident))
            pipeline.expire(name, keys.RECORD_SECONDS)
            if state_of(new) != state_of(old):
                pipeline.zadd(keys.DUE, {str(Subject(repo_id, 0)): now}, lt=True)

    redis.transaction(apply, name)
    return read(redis, repo_id)
