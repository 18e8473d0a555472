"""What was read from each log, so that it is downloaded once."""

from collections.abc import Sequence

from redis import Redis

from bot.core.config.schema import TriageKeys
from bot.core.model.jobs import Build, Job
from bot.core.model.state import FORMAT_VERSION
from bot.core.triage import Failure
from bot.store import formats, keys

PROVISIONAL_SECONDS = 120


def log_id(job: Job, build: Build, triage_keys: TriageKeys) -> str:
    # This includes the format version, since an earlier release read and masked logs less well.
    return repr((FORMAT_VERSION, job.target.server, job.target.project, build.ref, build.url, *triage_keys))


def read(redis: Redis, repo_id: int, log_id: str) -> Failure | None:
    return formats.load_if_readable(Failure, redis.get(keys.failure(repo_id, log_id)))


def read_all(redis: Redis, repo_id: int, log_ids: Sequence[str]) -> list[Failure | None]:
    stored = redis.mget([keys.failure(repo_id, log_id) for log_id in log_ids]) if log_ids else []
    return [formats.load_if_readable(Failure, value) for value in stored]


def write(redis: Redis, repo_id: int, log_id: str, failure: Failure, is_final: bool) -> None:
    """Store a failure. One whose report couldn't be had just now is kept briefly, and then read again."""
    seconds = keys.FAILURE_SECONDS if is_final else PROVISIONAL_SECONDS
    redis.set(keys.failure(repo_id, log_id), formats.dump(failure), ex=seconds)
