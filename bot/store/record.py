"""Each job's recent outcomes, each signature's witnesses, and what was read from each log."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from pydantic import TypeAdapter
from redis import Redis

from bot.core.history import Outcome, Witness
from bot.core.triage import Failure
from bot.store import keys
from bot.store.codec import codec

T = TypeVar("T")
_OUTCOME, _WITNESS, _FAILURE = codec(Outcome), codec(Witness), codec(Failure)


@dataclass(frozen=True)
class Record:
    redis: Redis
    repo_id: int

    def jobs(self) -> list[str]:
        return [job.decode() for job in self.redis.zrange(keys.jobs(self.repo_id), 0, -1) if isinstance(job, bytes)]

    def outcomes(self, job: str) -> list[Outcome]:
        return [_OUTCOME.validate_json(stored) for stored in self.redis.hvals(keys.history(self.repo_id, job))]

    def add_outcomes(self, job: str, outcomes: list[Outcome], now: float) -> None:
        self._add(
            keys.history(self.repo_id, job),
            _OUTCOME,
            {one.ref: one for one in outcomes},
            keys.HISTORY_LIMIT,
            lambda one: one.at,
        )
        with self.redis.pipeline() as pipeline:
            pipeline.zadd(keys.jobs(self.repo_id), {job: now})
            pipeline.zremrangebyrank(keys.jobs(self.repo_id), 0, -keys.JOBS_LIMIT - 1)
            pipeline.expire(keys.jobs(self.repo_id), keys.RECORD_SECONDS)
            pipeline.execute()

    def witnesses(self, signature: str) -> list[Witness]:
        return [_WITNESS.validate_json(stored) for stored in self.redis.hvals(keys.witnesses(self.repo_id, signature))]

    def add_witness(self, signature: str, witness: Witness) -> None:
        # One for each outsider, who then can't crowd out the rest.
        name = witness.sha if witness.trusted else witness.origin.fork_owner
        self._add(
            keys.witnesses(self.repo_id, signature), _WITNESS, {name: witness}, keys.WITNESS_LIMIT, lambda one: one.at
        )

    def failure(self, reading: str) -> Failure | None:
        stored = self.redis.get(keys.failure(self.repo_id, reading))
        return _FAILURE.validate_json(stored) if stored else None

    def keep_failure(self, reading: str, failure: Failure) -> None:
        self.redis.set(keys.failure(self.repo_id, reading), _FAILURE.dump_json(failure), ex=keys.FAILURE_SECONDS)

    def _add(
        self, key: str, shape: TypeAdapter[T], new: Mapping[str, T], limit: int, age: Callable[[T], float]
    ) -> None:
        with self.redis.pipeline() as pipeline:
            for name, value in new.items():
                pipeline.hset(key, name, shape.dump_json(value, exclude_defaults=True))
            pipeline.expire(key, keys.RECORD_SECONDS)
            pipeline.hlen(key)
            size = pipeline.execute()[-1]
        if size > limit:
            ages = {name: age(shape.validate_json(stored)) for name, stored in self.redis.hgetall(key).items()}
            self.redis.hdel(key, *sorted(ages, key=ages.__getitem__)[: max(1, len(ages) - limit)])
