"""Which reads of GitHub may be answered from an earlier read and the webhooks since.

Such an answer may be out of date. `commit_cache.py` says when that does no harm.
"""

from dataclasses import dataclass

MAX_CACHED_POLLS = 10  # for how many poll periods webhooks are relied on without asking GitHub
LAG_SECONDS = 10  # how far GitHub's lists may trail its webhooks, and a run's job webhooks may trail the run


@dataclass(frozen=True)
class CachePolicy:
    poll_seconds: float
    covers_runs: bool = False  # whether the list of runs may come from webhooks too, and not only their jobs
    awaits_new_jobs: bool = False  # a new run's jobs are not read while their webhooks may still be on the way
    covers_failed_runs: bool = False  # the jobs of a run that has failed may come from webhooks too
    is_idle: bool = False  # nothing has happened for long, so a read is good for as long as it is cached
