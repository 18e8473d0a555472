"""What was read from each log, so that it is downloaded once."""

from collections.abc import Sequence

from redis import Redis

from bot.core.model.jobs import Build, Job
from bot.core.model.state import FORMAT_VERSION
from bot.core.triage import Failure
from bot.store import formats, keys


def log_id(job: Job, build: Build, patterns: tuple[str, ...]) -> str:
    # This includes the format version, since an earlier release read and masked logs less well.
    return repr((FORMAT_VERSION, job.target.server, job.target.project, build.ref, build.url, patterns))


def read(redis: Redis, repo_id: int, log_id: str) -> Failure | None:
    return formats.load_if_readable(Failure, redis.get(keys.failure(repo_id, log_id)))


def read_all(redis: Redis, repo_id: int, log_ids: Sequence[str]) -> list[Failure | None]:
    stored = redis.mget([keys.failure(repo_id, log_id) for log_id in log_ids]) if log_ids else []
    return [formats.load_if_readable(Failure, value) for value in stored]


def write(redis: Redis, repo_id: int, log_id: str, failure: Failure) -> None:
    redis.set(keys.failure(repo_id, log_id), formats.dump(failure), ex=keys.FAILURE_SECONDS)
