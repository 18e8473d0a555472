"""Each job's recent outcomes, and each failure's flake evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from redis import Redis

from bot.core.triage import Failure
from bot.core.triage.flaky.history import FlakeEvidence, Outcome, summarize
from bot.store import formats, keys

Dated = TypeVar("Dated", Outcome, FlakeEvidence)


@dataclass(frozen=True)
class Record:
    redis: Redis
    repo_id: int

    def jobs(self) -> list[str]:
        return [job.decode() for job in self.redis.zrange(keys.jobs(self.repo_id), 0, -1) if isinstance(job, bytes)]

    def outcomes(self, job: str) -> list[Outcome]:
        return formats.load_all(Outcome, self.redis.hvals(keys.history(self.repo_id, job)))

    def add_outcomes(self, job: str, outcomes: list[Outcome], now: float) -> None:
        by_ref = {outcome.ref: outcome for outcome in outcomes}
        # Spare the branches' builds, or a day's pull requests would push out the base's, and a nightly's above all.
        limits = keys.HISTORY_LIMIT, keys.BRANCH_HISTORY_LIMIT
        kept = self._add(keys.history(self.repo_id, job), Outcome, by_ref, *limits)
        with self.redis.pipeline() as pipeline:
            self.rank(pipeline, job, kept)
            pipeline.zadd(keys.jobs(self.repo_id), {job: now})
            pipeline.zremrangebyrank(keys.jobs(self.repo_id), 0, -keys.JOBS_LIMIT - 1)
            pipeline.expire(keys.jobs(self.repo_id), keys.RECORD_SECONDS)
            pipeline.execute()

    def rank(self, redis: Redis, job: str, outcomes: Sequence[Outcome]) -> None:
        """Note how flaky the job's whole history is, so that the flakiest can be found without reading them all."""
        name = keys.flaky_jobs(self.repo_id)
        if outcomes and (flakiness := summarize(outcomes).flakiness):
            redis.zadd(name, {job: flakiness})
            redis.zremrangebyrank(name, 0, -keys.JOBS_LIMIT - 1)
            redis.expire(name, keys.RECORD_SECONDS)
        else:
            redis.zrem(name, job)

    @staticmethod
    def may_have_dropped(outcomes: Sequence[Outcome], at: float) -> bool:
        """Whether a job's history may have dropped builds that began at this time, to stay within its bound."""
        older = sum(outcome.at <= at for outcome in outcomes)
        return len(outcomes) >= keys.HISTORY_LIMIT and older <= keys.BRANCH_HISTORY_LIMIT

    def flake_evidence(self, signature: str) -> list[FlakeEvidence]:
        return formats.load_all(FlakeEvidence, self.redis.hvals(keys.flake_evidence(self.repo_id, signature)))

    def evidence_of(self, failure: Failure) -> dict[str, list[FlakeEvidence]]:
        """Return the flake evidence for each of the failure's faults, by fault id.

        Signatures are looked up too, since the first release stored evidence only under a whole log's signature.
        """
        names = {fault.id: (failure.signature, fault.signature, *fault.ids) for fault in failure.faults}
        wanted = list(dict.fromkeys(name for group in names.values() for name in group))
        with self.redis.pipeline(transaction=False) as pipeline:
            for name in wanted:
                pipeline.hvals(keys.flake_evidence(self.repo_id, name))
            found = dict(zip(wanted, (formats.load_all(FlakeEvidence, raw) for raw in pipeline.execute()), strict=True))
        return {fault: [flake for name in group for flake in found[name]] for fault, group in names.items()}

    def add_evidence(self, signature: str, evidence: FlakeEvidence) -> None:
        # Each outsider has one entry, so that no outsider can crowd out the other evidence.
        name = evidence.sha if evidence.trusted else evidence.origin.fork_owner
        self._add(keys.flake_evidence(self.repo_id, signature), FlakeEvidence, {name: evidence}, keys.EVIDENCE_LIMIT)

    def _add(self, key: str, shape: type[Dated], new: Mapping[str, Dated], limit: int, spared: int = 0) -> list[Dated]:
        """Add entries to a hash, and return all that it keeps.

        Past the limit the oldest are dropped, but for the latest `spared` of branches.
        """
        with self.redis.pipeline() as pipeline:
            for name, value in new.items():
                pipeline.hset(key, name, formats.dump(value))
            pipeline.expire(key, keys.RECORD_SECONDS)
            pipeline.hgetall(key)
            entries = {name: formats.load_if_readable(shape, stored) for name, stored in pipeline.execute()[-1].items()}
        dropped = []
        if len(entries) > limit:
            ages = {name: entry.at if entry else 0 for name, entry in entries.items()}
            oldest_first = sorted(ages, key=ages.__getitem__)
            of_branches = [name for name in oldest_first if (entry := entries[name]) and entry.origin.pushed_to]
            kept = set(of_branches[::-1][:spared])
            dropped = [name for name in oldest_first if name not in kept][: len(ages) - limit]
            self.redis.hdel(key, *dropped)
        return [entry for name, entry in entries.items() if entry and name not in dropped]
